import { createHash } from 'node:crypto'
import * as z from 'zod'
import { hidden } from '../../../../credentials/shapes.js'
import { isWithin } from '../../../../sandbox/paths.js'
import { bytesOf, clip } from '../../../../text/wording.js'
import { defineTool, type Answer } from '../../../tools/tool.js'
import type { AgentSettings } from '../../options.js'
import type { Plugin } from '../../plugin.js'
import type { AgentTool } from '../../tool.js'
import { locate, maskFor, projectFolders, reach } from './reach.js'
import { edited, plain, rewritten } from './replace.js'
import { readText, reasonOf, writeText } from './text-file.js'

/** A digest of each file as one agent last read or wrote it. Times would miss a change within one tick of the clock. */
type Known = Map<string, string>

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64')

const pathArgument = z.string().min(1).describe('Absolute, or relative to the working directory.')

/** A plugin that gives the model the tools `read`, `write` and `edit`. It is not in the default preset. */
export const files: Plugin = {
  name: 'files',
  toolNames: () => ['read', 'write', 'edit'],
  setup(add, { options }) {
    const known: Known = new Map()
    add.prompt(
      `The working directory is ${locate(options, '.')}. Use read, write and edit for text files, and bash to list and search.`,
    )
    add.tool('read', readTool(options, known))
    add.tool('write', writeTool(options, known))
    add.tool('edit', editTool(options, known))
  },
}

function readTool(options: AgentSettings, known: Known): AgentTool {
  const tool = defineTool(undefined, {
    effect: 'reads',
    description: 'Gives the lines of a text file, each after its number and a tab.',
    shape: {
      path: pathArgument,
      start_line: z.int().min(0).optional().describe('Default: 1.'),
      max_lines: z.int().min(0).optional().describe('Default: as many as fit.'),
    },
    call: ({ path, start_line, max_lines }) =>
      answer(`cannot read ${path}`, () => {
        const real = reach(options, 'read', path)
        const text = readText(real)
        if (text === undefined) throw new Error(`there is no file ${real}`)
        const page = pageOf(options, plain(text), start_line || 1, max_lines || Infinity)
        known.set(real, digestOf(text))
        return page
      }),
  })
  // With no sandbox to hide the person's keys, reading must not be a way round the question that `cat` would raise.
  const needsApproval = ({ path }: { path: string }): boolean => {
    const skills = (options.skills ?? []).map((folder) => locate({}, folder))
    const open = [...projectFolders(options), ...skills]
    return !options.sandbox && !open.some((folder) => isWithin(folder, locate(options, path)))
  }
  return { ...tool, needsApproval } as AgentTool
}

function pageOf(options: AgentSettings, text: string, first: number, most: number): string {
  if (text === '') return '(the file is empty)'
  const lines = text.replace(/\n$/, '').split('\n')
  if (first > lines.length) throw new Error(`its last line is ${lines.length}`)
  const mask = maskFor(options)
  const shown: string[] = []
  let { outputLimitBytes: room = 16_000 } = options
  for (const line of lines.slice(first - 1, first - 1 + most)) {
    const numbered = `${first + shown.length}\t${mask(line)}`
    const fits = bytesOf(numbered) <= room
    if (!fits && shown.length > 0) break
    shown.push(fits ? numbered : `${clip(numbered, room)}\n(this line is cut; bash can give the rest)`)
    room -= bytesOf(numbered) + 1
  }
  const next = first + shown.length
  if (next <= lines.length) shown.push(`(${lines.length} lines in all; go on with start_line ${next})`)
  return shown.join('\n')
}

function writeTool(options: AgentSettings, known: Known): AgentTool {
  return defineTool(undefined, {
    effect: 'runs',
    description: 'Creates a text file and its folders, or replaces all of a file that you have read.',
    shape: { path: pathArgument, content: z.string() },
    call: ({ path, content }) =>
      answer(`cannot write ${path}`, () =>
        change(options, known, path, (text = '') => rewritten(text, content)),
      ),
  }) as AgentTool
}

function editTool(options: AgentSettings, known: Known): AgentTool {
  return defineTool(undefined, {
    effect: 'runs',
    description: 'Replaces one exact piece of text in a file that you have read.',
    shape: {
      path: pathArgument,
      old_string: z
        .string()
        .min(1, 'give the text to replace, or use write for a new file')
        .describe('It must occur once. Leave out the line numbers.'),
      new_string: z.string(),
      replace_all: z.boolean().optional().describe('Replaces every occurrence.'),
    },
    call: ({ path, old_string, new_string, replace_all }) =>
      answer(`cannot edit ${path}`, () =>
        change(options, known, path, (text) => {
          if (text === undefined) throw new Error('there is no such file; write creates one')
          if (old_string.includes(hidden) && !text.includes(hidden)) throw new Error(aboutMasks)
          return edited(text, old_string, new_string, replace_all)
        }),
      ),
  }) as AgentTool
}

const aboutMasks = `${hidden} stands for a credential that is in the file. Use edit on the text around it`

function change(
  options: AgentSettings,
  known: Known,
  path: string,
  textAfter: (before: string | undefined) => string,
): string {
  if (path.endsWith('/')) throw new Error('it names a folder')
  const real = reach(options, 'write', path)
  const before = readText(real)
  if (before && !known.has(real)) throw new Error('it exists, and you have not read it; read it first')
  if (before !== undefined && known.has(real) && known.get(real) !== digestOf(before))
    throw new Error('it has changed since you read it; read it again')
  const after = textAfter(before)
  const addsMask = before && after.split(hidden).length > before.split(hidden).length
  if (addsMask && maskFor(options)(before) !== before) throw new Error(aboutMasks)
  writeText(real, after, before)
  known.set(real, digestOf(after))
  return `${before === undefined ? 'Created' : 'Changed'} ${real}.`
}

function answer(failure: string, work: () => string): Answer {
  try {
    return { text: work() }
  } catch (cause) {
    throw new Error(`${failure}: ${reasonOf(cause)}`, { cause })
  }
}
