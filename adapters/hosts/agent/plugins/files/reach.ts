// Which files an agent may reach, and what it is shown of them.
import { realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { maskText } from '../../../../credentials/mask.js'
import { namesToMask, secretsOf } from '../../../../credentials/secrets.js'
import { attempt } from '../../../../flow/attempt.js'
import { expandHome } from '../../../../options/expand-home.js'
import { sandboxAt } from '../../../../sandbox/options.js'
import { ancestorsOf, isWithin, realPath } from '../../../../sandbox/paths.js'
import { refusalOf } from '../../../../sandbox/refusal.js'
import { repositoryOf } from '../../../../sandbox/repository.js'
import type { AgentSettings } from '../../options.js'

type Place = Pick<AgentSettings, 'cwd' | 'sandbox'>

/** Where a path leads, through any links. A relative one starts from the agent's `cwd`. */
export function locate({ cwd = '.' }: Place, path: string): string {
  return asOnDisk(realPath(resolve(realPath(resolve(expandHome(cwd))), expandHome(path))))
}

/** Some disks take `.GIT` for `.git`, and the sandbox's rules know only the name that is stored. */
function asOnDisk(path: string): string {
  return attempt(() => realpathSync.native(path)) ?? join(asOnDisk(dirname(path)), basename(path))
}

/** As `locate`, but it throws if the agent may not do this there. */
export function reach(place: Place, action: 'read' | 'write', path: string): string {
  const real = locate(place, path)
  const refusal = place.sandbox && refusalOf(sandboxAt(place.cwd, place.sandbox), action, real)
  if (refusal) throw new Error(refusal)
  // These would be the host's own view, with the variables that commands do not get.
  if (isWithin('/proc', real)) throw new Error('/proc is for commands to read')
  return real
}

/** From the repository's root down to `cwd`. Outside a repository it is only `cwd`. */
export function projectFolders(place: Place): string[] {
  const cwd = locate(place, '.')
  const root = repositoryOf(cwd)?.tree ?? cwd
  return [...ancestorsOf(cwd), cwd].filter((folder) => isWithin(root, folder))
}

/** Masks the credentials of the host, whether or not commands get them, and those of `env`. */
export function maskFor({ env = {} }: AgentSettings): (text: string) => string {
  const secrets = [process.env, env].flatMap((variables) => secretsOf(variables, namesToMask(variables)))
  return (text) => maskText(text, secrets)
}
