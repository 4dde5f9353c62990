// Runs the registry's chart.
import type { Actor } from 'xstate'
import { registryEffects, registryMachine } from '../../machines/registry-machine.js'
import { ChartRunner, withEffects, type Effects } from '../xstate/chart-runner.js'
import type { Runtime } from '../state/runtime.js'

export const registryLogic = withEffects(registryMachine, registryEffects)

const effects: Effects<typeof registryEffects, [Runtime]> = {
  endOwners(runtime) {
    runtime.beforeOwnersEnd?.()
    const owners = [...runtime.owners]
    void Promise.all(owners.map(({ gone }) => gone)).then(() => runtime.chart.send({ type: 'owners.closed' }))
    // The rest end with the jobs that they belong to.
    const charts = owners.flatMap(({ parent, chart }) => (parent ? [] : chart))
    for (const chart of charts) chart.transition({ type: runtime.journal ? 'suspend' : 'dispose' })
    for (const chart of charts) chart.runEffects()
  },
  closeStore(runtime) {
    runtime.journal?.close()
    runtime.rootScope.dispose()
    runtime.resolveClosed()
    runtime.chart.send({ type: 'store.closed' })
  },
}

export function runRegistryChart(runtime: Runtime, actor: Actor<typeof registryMachine>): void {
  const perform = (effect: keyof typeof effects) => effects[effect](runtime)
  runtime.chart = new ChartRunner(actor, perform, runtime.settings.warn)
}
