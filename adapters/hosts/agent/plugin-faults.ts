// Why a plugin that an agent was given is not at work.
import * as z from 'zod/mini'
import { JobError } from '../../../actors/index.js'
import { callable, flag, strings, text } from '../../options/fields.js'
import { check } from '../../options/schema.js'
import { messageOf } from '../../text/wording.js'
import type { PluginStatus } from './news.js'
import type { Plugin } from './plugin.js'

export const pluginField = z.object(
  {
    name: text,
    setup: callable,
    needs: z.optional(strings),
    optional: z.optional(flag),
    inherited: z.optional(flag),
    toolNames: z.optional(callable),
  },
  'expected a plugin: { name, setup }',
)

export interface PluginState {
  readonly plugin: Plugin
  status: PluginStatus
  /** What its `setup` threw. */
  error?: unknown
}

/** A malformed plugin becomes one that fails to load, so that it is missed. One without a name is refused. */
export function loadable(plugin: Plugin): Plugin {
  try {
    check('plugin', pluginField, plugin)
    return plugin
  } catch (error) {
    if (!text.safeParse(plugin?.name).success) throw error
    const setup = () => {
      throw error
    }
    return { name: plugin.name, optional: plugin.optional === true, setup }
  }
}

/** Throws unless every plugin is active or optional. */
export function requireActive(plugins: ReadonlyMap<string, PluginState>): void {
  const missing = [...plugins.values()].find(({ plugin, status }) => status !== 'active' && !plugin.optional)
  if (!missing) return
  const unmetNeedsOf = ({ plugin }: PluginState) =>
    (plugin.needs ?? []).filter((name) => plugins.get(name)?.status !== 'active')
  const describeNeed = (name: string): string => {
    const need = plugins.get(name)
    if (!need) return `${name}, which is not among the plugins (${[...plugins.keys()].join(', ')})`
    if (need.status === 'failed') return `${name}, which ${failureOf(need)}`
    return `${name}, which is waiting for ${unmetNeedsOf(need).join(' and ')}`
  }
  const why =
    missing.status === 'failed'
      ? failureOf(missing)
      : `needs ${unmetNeedsOf(missing).map(describeNeed).join(', and ')}`
  throw new JobError(
    'invalid-argument',
    `the plugin ${missing.plugin.name} ${why}; the agent does not run until it loads, is removed or is marked optional`,
    { cause: missing.error },
  )
}

export const failureOf = ({ error }: PluginState): string => `failed to load: ${messageOf(error)}`
