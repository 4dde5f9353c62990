import { takeApart } from './parts.js'
import { refusalOf } from './walk.js'

/** Each chart that differs from this one in one place. Only a path that has `met` that place can tell them apart. */
export function* mutantsOf(machine) {
  for (const [index, part] of takeApart(machine).parts.entries()) {
    for (const { change, edit, met = part.name } of changesTo(part)) {
      const { parts, build } = takeApart(machine)
      edit(parts[index])
      yield { name: `${part.name}: ${change}`, met, machine: build() }
    }
  }
}

function* changesTo({ name, effects, transition, list, rivals }) {
  if (transition) yield { change: 'deleted', edit: (part) => part.list.splice(list.indexOf(transition), 1) }
  for (const target of rivals ?? [])
    yield { change: `sent to ${target}`, edit: (part) => (part.transition.target = target) }
  if (transition?.guard) {
    yield { change: 'without its guard', met: refusalOf(name), edit: (part) => delete part.transition.guard }
  }
  for (const [index, effect] of effects.entries()) {
    yield {
      change: `without ${effect.src ?? effect.type ?? effect}`,
      edit: (part) => part.effects.splice(index, 1),
    }
  }
}
