import type { JobId, JobSnapshot } from '../../../../actors/index.js'

export type Write = (text: string) => Promise<void>

/** How a run is shown. `index` is a command's place among the arguments, from 0. */
export interface View {
  started(id: JobId, index: number, command: string): Promise<void>
  output(id: JobId, lines: string[]): Promise<void>
  ended(job: JobSnapshot, exitCode: number | undefined): Promise<void>
  skipped(index: number, command: string): Promise<void>
  close?(): Promise<void>
}

export function plainView(write: Write): View {
  return {
    started: (id, _index, command) => write(`${id} started: ${oneLine(command)}\n`),
    output: (id, lines) => write(lines.map((line) => `${id} | ${line}\n`).join('')),
    ended: ({ id, status, detail }) => write(`${id} ${status}${detail ? ` (${oneLine(detail)})` : ''}\n`),
    skipped: (_index, command) => write(`not started: ${oneLine(command)}\n`),
  }
}

export function jsonView(write: Write): View {
  const print = (events: object[]) => write(events.map((event) => `${JSON.stringify(event)}\n`).join(''))
  return {
    started: (id, index, command) => print([{ type: 'started', id, index, command }]),
    output: (id, lines) => print(lines.map((line) => ({ type: 'output', id, line }))),
    ended: ({ id, status, detail, startedAt, finishedAt }, exitCode) =>
      print([{ type: 'ended', id, status, detail, exitCode, startedAt, finishedAt }]),
    skipped: (index, command) => print([{ type: 'skipped', index, command }]),
  }
}

export function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, (gap) => (/^ +$/.test(gap) ? gap : ' ')).trim()
}
