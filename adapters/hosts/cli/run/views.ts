import { succeeded, type JobId, type JobSnapshot } from '../../../../actors/index.js'
import { clip } from '../../../text/wording.js'

export type Write = (text: string) => Promise<void>

/** How a run is shown. `index` is a command's place among the arguments, from 0. */
export interface View {
  started(id: JobId, index: number, command: string): Promise<void>
  output(id: JobId, lines: string[]): Promise<void>
  ended(job: JobSnapshot, exitCode: number | undefined): Promise<void>
  skipped(index: number, command: string): Promise<void>
  summary(): Promise<void>
  close?(): Promise<void>
}

export function plainView(write: Write): View {
  const commands = new Map<JobId, string>()
  const counts = { succeeded: 0, failed: 0, killed: 0, 'not started': 0 }
  const failures: string[] = []
  return {
    started(id, _index, command) {
      commands.set(id, oneLine(command))
      return write(`${id} started: ${oneLine(command)}\n`)
    },
    output: (id, lines) => write(lines.map((line) => `${id} | ${line}\n`).join('')),
    ended(job) {
      const { id, status, detail } = job
      const result = status === 'killed' ? status : succeeded(job) ? 'succeeded' : 'failed'
      const line = `${id} ${result === 'succeeded' ? status : result}${detail ? ` (${oneLine(detail)})` : ''}`
      counts[result]++
      if (result !== 'succeeded') failures.push(`  ${line}: ${clip(commands.get(id)!, 200)}\n`)
      commands.delete(id)
      return write(`${line}\n`)
    },
    skipped(_index, command) {
      counts['not started']++
      return write(`not started: ${oneLine(command)}\n`)
    },
    summary() {
      const said = Object.entries(counts).flatMap(([result, count]) =>
        count > 0 ? `${count} ${result}` : [],
      )
      return write(`summary: ${said.join(', ')}\n${failures.join('')}`)
    },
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
    summary: async () => {},
  }
}

export function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, (gap) => (/^ +$/.test(gap) ? gap : ' ')).trim()
}
