import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { bytesOf, clip } from '../../../text/wording.js'
import { limitsOf } from '../options.js'
import type { Plugin, PluginHost } from '../plugin.js'
import { maskFor, projectFolders, reach } from './files/reach.js'
import { plain } from './files/replace.js'
import { readText, reasonOf } from './files/text-file.js'

const introduction = "Follow the project's instructions below. Where two files differ, the later one counts."

/** Puts the `AGENTS.md` files from the repository's root down to `cwd` in the system prompt. */
export const projectInstructions: Plugin = {
  name: 'project-instructions',
  setup(add, agent) {
    const found = projectFolders(agent.options)
      .map((folder) => join(folder, 'AGENTS.md'))
      .filter((file) => existsSync(file))
    // At four bytes a token, they share a quarter of the window.
    const maxBytes = Math.floor(limitsOf(agent.options).contextTokens / found.length)
    const sections = found.flatMap((file) => sectionOf(agent, file, maxBytes) ?? [])
    if (sections.length > 0) add.prompt([introduction, ...sections].join('\n\n'))
  },
}

function sectionOf({ options, warn }: PluginHost, file: string, maxBytes: number): string | undefined {
  try {
    const text = maskFor(options)(plain(readText(reach(options, 'read', file)) ?? '')).trim()
    if (text === '') return undefined
    if (bytesOf(text) <= maxBytes) return `From ${file}:\n\n${text}`
    warn(`the model is given only the first ${maxBytes} bytes of ${file}`)
    return `From ${file}, which has more than this:\n\n${clip(text, maxBytes)}`
  } catch (error) {
    warn(`${file} is left out: ${reasonOf(error)}`)
    return undefined
  }
}
