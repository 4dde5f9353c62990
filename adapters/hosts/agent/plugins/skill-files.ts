// Reads `NAME/SKILL.md`: YAML front matter between two lines of dashes, and then the instructions.
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { parse } from 'yaml'
import { attempt } from '../../../flow/attempt.js'
import { expandHome } from '../../../options/expand-home.js'
import { messageOf, oneLine } from '../../../text/wording.js'

export interface Skill {
  name: string
  description: string
  file: string
  body: string
  /** Its author has kept it for people to invoke. */
  hidden: boolean
}

const largestFileBytes = 1024 * 1024
const frontMatter = /^\s*-{3,}[ \t]*\n(?<yaml>(?:.*\n)*?)(?:-{3,}|\.{3})[ \t]*(?:\n|$)/

/** Each fault is a warning that names its file, and costs only that skill. */
export function findSkills(folders: readonly string[], warn: (message: string) => void): Skill[] {
  const skills = new Map<string, Skill>()
  const files = new Set(folders.flatMap((folder) => filesIn(resolve(expandHome(folder)), warn)))
  for (const file of files) {
    try {
      const skill = readSkill(file)
      const earlier = skills.get(skill.name.toLowerCase())
      if (earlier) throw new Error(`${earlier.file} has the name ${skill.name} already`)
      skills.set(skill.name.toLowerCase(), skill)
    } catch (error) {
      warn(`the skill ${file} is left out: ${messageOf(error)}`)
    }
  }
  return [...skills.values()].filter(({ hidden }) => !hidden)
}

export function readSkill(file: string): Skill {
  const stats = statSync(file)
  if (!stats.isFile() || stats.size > largestFileBytes) throw new Error('it is not a file of at most 1 MiB')
  const text = new TextDecoder().decode(readFileSync(file)).replace(/\r\n?/g, '\n')
  if (text.includes('\0')) throw new Error('it is not UTF-8; save it as that')
  const match = frontMatter.exec(text)
  if (!match)
    throw new Error('it must begin with front matter: a name and a description between two lines of ---')
  const fields = fieldsIn(match.groups!['yaml']!.replaceAll('\u00a0', ' '))
  const field = (key: string) => (typeof fields[key] === 'string' ? oneLine(fields[key], 2000) : '')
  if (!field('description')) throw new Error('its front matter has no description')
  return {
    name: field('name') || basename(dirname(file)),
    description: field('description'),
    file,
    body: text.slice(match[0].length).trim(),
    hidden: /^(true|yes)$/i.test(field('disable-model-invocation')),
  }
}

function fieldsIn(yaml: string): Record<string, unknown> {
  // Every value is text, so that a skill named 1.10 or no stays that.
  const read = (source: string): unknown => parse(source, { schema: 'failsafe', logLevel: 'error' })
  // People write prose after a key, in which YAML would refuse a colon or a bracket, and drop all from a `#` on.
  const quoting = (key: string) =>
    yaml.replace(
      new RegExp(String.raw`^(${key}):[ \t]*(?![\s"'|>])(.+(?:\n[ \t]+.*)*)`, 'gim'),
      (_, name: string, prose: string) => `${name}: ${JSON.stringify(prose)}`,
    )
  try {
    const fields = Object(attempt(() => read(quoting('description'))) ?? read(quoting('[\\w-]+'))) as object
    return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value]))
  } catch (cause) {
    throw new Error(`its front matter is not YAML: ${messageOf(cause).split('\n')[0]!.replace(/:$/, '')}`, {
      cause,
    })
  }
}

/** A folder may itself be a skill. */
function filesIn(folder: string, warn: (message: string) => void): string[] {
  const isSkillFile = (name: string) => name.toLowerCase() === 'skill.md'
  const namesIn = (path: string): string[] => {
    try {
      return readdirSync(path).sort()
    } catch (error) {
      const isStrayFile = path !== folder && (error as NodeJS.ErrnoException).code === 'ENOTDIR'
      if (!isStrayFile) warn(`the skills in ${path} cannot be read: ${messageOf(error)}`)
      return []
    }
  }
  const names = namesIn(folder)
  const own = names.find(isSkillFile)
  if (own) return [join(folder, own)]
  return names.flatMap((name) => {
    const file = namesIn(join(folder, name)).find(isSkillFile)
    return file ? [join(folder, name, file)] : []
  })
}
