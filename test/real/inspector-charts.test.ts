import { expect, onTestFinished, test } from 'vitest'
import { createActor, createMachine, raise, SimulatedClock } from 'xstate'
import { eventually } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { attributesOf, inspected, textsOf } from './support/inspected.js'

const open = useBrowser()

/** Runs a machine, and opens its chart. */
async function charted(config) {
  const { url, inspector } = await inspected()
  const clock = new SimulatedClock()
  const actor = createActor(createMachine({ id: 'm', ...config }), { inspect: inspector.inspect, clock })
  actor.start()
  onTestFinished(() => void actor.stop())
  const { page } = await open(url)
  await page.click('.host')
  await page.locator('#actors').getByRole('button', { name: 'm', exact: true }).click()
  return { page, actor, clock }
}

test('the path has every transition that was taken, also within one step, and no other', async () => {
  const { page, actor, clock } = await charted({
    initial: 'checks',
    states: {
      checks: {
        initial: 'lint',
        states: { lint: { on: { 'lint.*': 'passed' } }, passed: { type: 'final' } },
        onDone: [{ guard: () => false, target: 'live' }, 'pack'],
      },
      pack: { initial: 'zip', states: { zip: { entry: raise({ type: 'packed' }) } }, on: { packed: 'soak' } },
      soak: { after: { 500: 'live' } },
      live: {},
    },
  })
  actor.send({ type: 'lint.ok' })
  clock.increment(500)
  await attributesOf(page, '#chart .current', 'data-state').toEqual(['live'])
  const taken = await page.$$eval('#chart .taken[data-arrow]', (all) => all.map((one) => one.dataset.arrow))
  expect(taken.sort()).toEqual([
    'm start → m.checks',
    'm.checks start → m.checks.lint',
    'm.checks → m.pack',
    'm.checks.lint → m.checks.passed',
    'm.pack start → m.pack.zip',
    'm.pack → m.soak',
    'm.soak → m.live',
  ])
  await textsOf(page, '#chart .taken[data-arrow] text').toEqual(['lint.*', 'onDone', 'packed', 'after 500'])
  await textsOf(page, '#steps code').toEqual(['xstate.init', 'lint.ok', 'after 500'])
})

test('a chart that is larger than its panel keeps the live state in view', async () => {
  const states = Object.fromEntries(
    Array.from({ length: 30 }, (_, n) => [`step${n}`, { on: { next: `step${Math.min(n + 1, 29)}` } }]),
  )
  const { page, actor } = await charted({ initial: 'step0', states })
  const inView = () =>
    eventually(() =>
      page.locator('#chart .leaf.current').evaluate((state) => {
        const [box, frame] = [state, state.closest('#chart')].map((each) => each.getBoundingClientRect())
        return box.left >= frame.left && box.right <= frame.right && state.dataset.state
      }),
    )
  await inView().toBe('step0')
  for (let count = 0; count < 20; count++) actor.send({ type: 'next' })
  await inView().toBe('step20')
  await page.click('#charts .enlarge')
  await page.keyboard.press('Escape')
  await page.setViewportSize({ width: 390, height: 844 })
  await inView().toBe('step20')
})

test('names in wide characters fit their boxes, and events keep clear of them', async () => {
  // The arrows are wide even on a system that has no Japanese font.
  const [first, second, event] = ['注文の確認を待っています', '⟹'.repeat(10), '支払いが完了しました⟹⟹⟹']
  const { page } = await charted({
    initial: first,
    states: { [first]: { on: { [event]: second } }, [second]: {} },
  })
  await attributesOf(page, '#chart .leaf', 'data-state').toEqual([first, second])
  const edges = await page.locator('#chart svg').evaluate((svg) => {
    const [one, other] = svg.querySelectorAll('.leaf')
    const edgesOf = (parent, selector) => {
      const { left, right } = parent.querySelector(selector).getBoundingClientRect()
      return [left, right]
    }
    const ofState = (state) => edgesOf(state, 'rect').toSpliced(1, 0, ...edgesOf(state, 'text'))
    return [...ofState(one), ...edgesOf(svg, '[data-arrow] text'), ...ofState(other)]
  })
  expect(edges).toEqual(edges.toSorted((one, other) => one - other))
})
