import type { RegistryOptions } from '../../../actors/index.js'
import { invalid } from '../../options/schema.js'
import type { InspectorOptions } from '../inspector/index.js'

const limitKeys = ['maxConcurrentJobsPerOwner', 'maxFinishedJobsPerOwner', 'stopTimeoutMs'] as const

type Limits = Pick<RegistryOptions, (typeof limitKeys)[number]>

/** The `config` of the plugin's row: three limits of the registry, and the inspector. */
export interface DshJobsConfig extends Limits {
  /**
   * `true`, or the inspector's options, serves the inspector's page while the plugin is loaded. A function or an
   * observer gets XState's inspection events instead. Default: `false`.
   */
  inspect?: boolean | InspectorOptions | RegistryOptions['inspect']
}

/** Sorts a row's `config` into what the registry takes, which it checks itself, and what the inspector takes. */
export function readConfig(
  config: DshJobsConfig | null | undefined,
  warn: (message: string) => void,
): { options: RegistryOptions; inspector: InspectorOptions | undefined } {
  const { inspect = false, ...limits } = withoutBlanks(config ?? {})
  for (const key of Object.keys(limits)) {
    if (!limitKeys.some((known) => known === key)) {
      warn(`ignored the unknown config key ${key}; the keys are ${limitKeys.join(', ')} and inspect`)
    }
  }
  const options: RegistryOptions = Object.fromEntries(limitKeys.map((key) => [key, limits[key]]))
  switch (typeof inspect) {
    case 'boolean':
      return { options, inspector: inspect ? {} : undefined }
    case 'object':
      if ('next' in inspect) return { options: { ...options, inspect }, inspector: undefined }
      return { options, inspector: withoutBlanks(inspect as InspectorOptions) }
    case 'function':
      return { options: { ...options, inspect }, inspector: undefined }
    default:
      throw invalid('inspect', 'true, false or options such as { port: 4000 }')
  }
}

/** A key with no value in YAML is null. */
function withoutBlanks<Fields extends object>(fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)) as Partial<Fields>
}
