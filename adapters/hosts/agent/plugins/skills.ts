import { dirname } from 'node:path'
import * as z from 'zod'
import { JobError } from '../../../../actors/index.js'
import { bytesOf, messageOf, oneLine } from '../../../text/wording.js'
import { defineTool } from '../../tools/tool.js'
import { limitsOf } from '../options.js'
import type { Plugin } from '../plugin.js'
import type { AgentTool } from '../tool.js'
import { findSkills, readSkill, type Skill } from './skill-files.js'

const introduction =
  'Skills are instructions for particular tasks. When one fits, load it with the tool skill before you begin, and follow it.'

/** Lists the skills in the system prompt, and gives the tool that loads one. */
export const skills: Plugin = {
  name: 'skills',
  toolNames: (options) => (options.skills ? ['skill'] : []),
  setup(add, { options, warn }) {
    const found = findSkills(options.skills ?? [], warn)
    if (found.length === 0) return
    add.prompt(
      [introduction, ...found.map(({ name, description }) => `- ${name}: ${description}`)].join('\n'),
    )
    const tool = defineTool(undefined, {
      effect: 'reads',
      description: "Gives a skill's instructions.",
      shape: { name: z.string().describe('As it is listed in the system prompt.') },
      // At four bytes a token this is a third of the window, which compaction can still keep.
      call: ({ name }) => ({ text: load(named(found, name), (limitsOf(options).contextTokens * 4) / 3) }),
    })
    add.tool('skill', { ...tool, lasting: true } as AgentTool)
  },
}

function named(all: Skill[], given: string): Skill {
  const bare = (name: string) => name.toLowerCase().replace(/[\s_/"'`-]/g, '')
  const skill = all.find(({ name }) => name === given) ?? all.find(({ name }) => bare(name) === bare(given))
  if (skill) return skill
  const names = all.map(({ name }) => name).join(', ')
  throw new JobError('invalid-argument', `no skill is named ${oneLine(given, 80)}; the skills are: ${names}`)
}

/** Read again, so that an edit counts. */
function load({ name, file }: Skill, maxBytes: number): string {
  try {
    const { body, description, hidden } = readSkill(file)
    if (hidden) throw new Error('it is now kept for people to invoke')
    if (bytesOf(body) > maxBytes) throw new Error('it would fill more than a third of the context window')
    return `The skill ${name}. Paths in it are relative to ${dirname(file)}.\n\n${body || description}`
  } catch (cause) {
    throw new Error(`the skill ${file} cannot be loaded: ${messageOf(cause)}`, { cause })
  }
}
