import { basename } from 'node:path'
import stringWidth from 'string-width'
import { rendered } from '../../../text/rendered.js'
import { memorySize, oneLine } from '../../../text/wording.js'
import type { Host } from '../../control/hosts.js'
import type { Activity, JobView } from '../../control/wire.js'

export interface Found extends Partial<Activity> {
  host: Host
  job: JobView
}

const gap = '  '

export const plain = (text: string): string => oneLine(rendered(text), 2000)

export function statusOf({ status, exitCode }: JobView): string {
  return exitCode === undefined ? status : `exit ${exitCode}`
}

/** Such as `45s`, `3m20s` or `2d4h`. */
export function age(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ]
  const first = parts.findIndex((part) => !part.startsWith('0'))
  return first === -1 ? '0s' : parts.slice(first, first + 2).join('')
}

/** On a terminal, the last two columns share what room is left. */
export function table(found: Found[], { columns = Infinity }: { columns?: number }): string {
  const projects = [...new Set(found.map(({ host }) => host.project))]
  const nameOf = (project: string) =>
    projects.filter((other) => basename(other) === basename(project)).length > 1
      ? project
      : basename(project) || project
  const hasNames = found.some(({ job }) => job.name !== undefined)
  const rows = [
    [
      'REF',
      ...(hasNames ? ['NAME'] : []),
      'PROJECT',
      'STATUS',
      'AGE',
      'CPU',
      'MEMORY',
      'PORTS',
      'LABEL',
      'LAST LINE',
    ],
    ...found.map(({ host, job, cpuPercent, memoryBytes, ports = [], lastLine = '' }) =>
      [
        job.ref,
        ...(hasNames ? [job.name ?? ''] : []),
        nameOf(host.project),
        statusOf(job),
        age(Date.now() - job.startedAt),
        cpuPercent === undefined ? '' : `${cpuPercent}%`,
        memoryBytes === undefined ? '' : memorySize(memoryBytes),
        ports.join(),
        job.label,
        lastLine,
      ].map(plain),
    ),
  ]
  const widths = rows[0]!.map((_, column) => Math.max(...rows.map((row) => stringWidth(row[column]!))))
  const [label, lastLine] = widths.splice(-2) as [number, number]
  const room = (columns || Infinity) - widths.reduce((sum, width) => sum + width + gap.length, gap.length)
  const labelWidth = Math.min(label, 60, Math.max(12, Math.ceil(room / 2), room - lastLine))
  widths.push(labelWidth, Math.min(lastLine, 200, Math.max(0, room - labelWidth)))
  return rows
    .map(
      (row) =>
        `${row
          .map((cell, column) => fit(cell, widths[column]!))
          .join(gap)
          .trimEnd()}\n`,
    )
    .join('')
}

function fit(text: string, width: number): string {
  let shown = text
  const characters = Array.from(text).slice(0, width)
  while (stringWidth(shown) > width) shown = characters.pop() === undefined ? '' : `${characters.join('')}…`
  return shown + ' '.repeat(width - stringWidth(shown))
}
