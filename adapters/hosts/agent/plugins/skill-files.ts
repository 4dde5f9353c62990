// Reads `NAME/SKILL.md`: YAML front matter between two lines of dashes, and then the instructions.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { expandHome } from '../../../options/expand-home.js'
import { messageOf, oneLine } from '../../../text/wording.js'
import { fieldsIn, isKeptForPeople } from './front-matter.js'

export interface Skill {
  name: string
  description: string
  file: string
  body: string
  /** Its author has kept it for people to invoke. */
  hidden: boolean
}

const largestFileBytes = 1024 * 1024
const deepestLevel = 6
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
  const yaml = match.groups!['yaml']!.replaceAll('\u00a0', ' ')
  const fields = fieldsIn(yaml)
  const field = (key: string) => (typeof fields[key] === 'string' ? oneLine(fields[key], 2000) : '')
  if (!field('description')) throw new Error('its front matter has no description')
  return {
    name: field('name') || basename(dirname(file)),
    description: field('description'),
    file,
    body: text.slice(match[0].length).trim(),
    hidden: isKeptForPeople(yaml),
  }
}

/** The shallowest come first. A folder may itself be a skill, and what lies within a skill is that skill's own. */
function filesIn(top: string, warn: (message: string) => void): string[] {
  const files: string[] = []
  const visited = new Set<string>()
  const queue = [{ folder: top, level: 0 }]
  for (const { folder, level } of queue) {
    try {
      const real = realpathSync(folder)
      if (visited.has(real)) continue
      visited.add(real)
      const names = readdirSync(folder).sort()
      const own = names.find((name) => name.toLowerCase() === 'skill.md')
      if (own) files.push(join(folder, own))
      else if (level === deepestLevel) throw new Error(`they lie more than ${deepestLevel} folders deep`)
      else {
        const inner = names.filter((name) => name !== '.git' && name !== 'node_modules')
        queue.push(...inner.map((name) => ({ folder: join(folder, name), level: level + 1 })))
      }
    } catch (error) {
      const isStrayFile = level > 0 && (error as NodeJS.ErrnoException).code === 'ENOTDIR'
      if (!isStrayFile) warn(`the skills in ${folder} cannot be read: ${messageOf(error)}`)
    }
  }
  return files
}
