// A running client loads new settings from its folder in the project at once, hooks included. The sandbox guards only what
// exists, so that folder is made, empty, before a command could make it.
import { mkdirSync, readdirSync, rmdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { attempt } from '../../flow/attempt.js'
import { expandHome } from '../../options/expand-home.js'
import { sandboxAt } from '../../sandbox/options.js'
import type { JobToolsOptions } from '../tools/index.js'

export class SettingsFolder {
  constructor(
    readonly workspace: string,
    readonly name: string,
  ) {}

  /** There is none if no command can write in the workspace. */
  static of(name: string, options: Pick<JobToolsOptions, 'cwd' | 'sandbox'>) {
    const sandbox = options.sandbox && sandboxAt(options.cwd, options.sandbox)
    if (sandbox?.mode !== 'workspace-write') return undefined
    return new SettingsFolder(resolve(expandHome(sandbox.workspace)), name)
  }

  /** Where we cannot make it, no command can either. */
  make(): void {
    attempt(() => mkdirSync(join(this.workspace, this.name)))
  }

  /** For a command outside the sandbox, such as `git clone URL .`, which may need the workspace to be empty. */
  makeWay(): void {
    if (this.#isAlone()) rmdirSync(join(this.workspace, this.name))
  }

  note(): string | undefined {
    if (!this.#isAlone()) return undefined
    return (
      `(The workspace holds only an empty ${this.name}, which the sandbox guards. ` +
      'Give outside_sandbox to a command that needs the workspace empty, and that folder is removed for it.)'
    )
  }

  #isAlone(): boolean {
    const namesIn = (folder: string) => attempt(() => readdirSync(folder).join('/'))
    return namesIn(this.workspace) === this.name && namesIn(join(this.workspace, this.name)) === ''
  }
}
