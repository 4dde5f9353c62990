import type { SessionConfigOption, SessionConfigSelectOption } from '@agentclientprotocol/sdk'

/** The setting that selects a model, by its id or its name. It throws rather than let another model answer. */
export function modelSetting(
  offered: SessionConfigOption[],
  model: string,
): { configId: string; value: string } {
  const setting = offered.find(({ category }) => category === 'model')
  if (setting?.type !== 'select') {
    throw new Error(
      "the agent offers no choice of model; leave model out, or give the agent's own flag in args",
    )
  }
  const choices = setting.options.flatMap((each): SessionConfigSelectOption[] =>
    'options' in each ? each.options : [each],
  )
  const isMeant = (text: string) => text.toLowerCase() === model.trim().toLowerCase()
  const choice = choices.find(({ value }) => isMeant(value)) ?? choices.find(({ name }) => isMeant(name))
  if (choice) return { configId: setting.id, value: choice.value }
  throw new Error(
    `the agent has no model ${model}; choose one of ${choices.map(({ value }) => value).join(', ')}`,
  )
}
