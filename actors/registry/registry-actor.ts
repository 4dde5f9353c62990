// Runs the registry's chart.
import type { Actor } from 'xstate'
import { registryEffects, registryMachine } from '../../machines/registry-machine.js'
import { interpreted } from '../interpreted.js'
import { Interpreter, type Effects } from '../interpreter.js'
import type { Runtime } from './runtime.js'

export const registryLogic = interpreted(registryMachine, registryEffects)

const effects: Effects<typeof registryEffects, [Runtime]> = {
  endOwners(runtime) {
    const owners = [...runtime.owners]
    void Promise.all(owners.map(({ gone }) => gone)).then(() => runtime.chart.send({ type: 'owners.closed' }))
    // The rest end with the jobs that they belong to.
    const charts = owners.flatMap(({ parent, chart }) => (parent ? [] : chart))
    const named = charts.map((chart) => chart.take({ type: runtime.journal ? 'suspend' : 'dispose' }))
    for (const [index, chart] of charts.entries()) chart.run(named[index])
  },
  closeStore(runtime) {
    runtime.journal?.close()
    runtime.rootScope.dispose()
    runtime.finish()
    runtime.chart.send({ type: 'store.closed' })
  },
}

export function runRegistryChart(runtime: Runtime, actor: Actor<typeof registryMachine>): void {
  const perform = (effect: keyof typeof effects) => effects[effect](runtime)
  runtime.chart = new Interpreter(actor, perform, runtime.settings.warn)
}
