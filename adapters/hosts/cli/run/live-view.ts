import type { JobRegistry, JobSnapshot, Owner } from '../../../../actors/index.js'
import { oneLine, plainView, type View, type Write } from './views.js'

const redrawMs = 100

// tmux copies the screen to its scrollback when it is erased from the top left corner, hence the space.
const erase = '\r \x1b[J\r'

/** The plain lines, and below them a row for each live job that is redrawn in place. */
export function liveView(write: Write, jobs: JobRegistry, owner: Owner, waiting: () => number): View {
  let shown = ''
  const timer = setInterval(() => {
    if (process.stdout.writableLength > 0) return
    const next = draw(statusRows(jobs, owner, waiting()))
    if (next !== shown) void write(erase + (shown = next))
  }, redrawMs)

  return {
    ...plainView((text) => write(erase + text + (shown = draw(statusRows(jobs, owner, waiting()))))),
    close() {
      clearInterval(timer)
      return write(erase)
    },
  }
}

function statusRows(jobs: JobRegistry, owner: Owner, waiting: number): string[] {
  const live = jobs.list(owner).filter(({ finishedAt }) => finishedAt === undefined)
  if (live.length === 0) return []
  // Rows that scroll off the top cannot be erased, and the output needs room too.
  const room = Math.max(0, Math.floor((process.stdout.rows || 24) / 2) - 1)
  const counts = [`${live.length} running`]
  if (waiting > 0) counts.push(`${waiting} waiting`)
  if (live.length > room) counts.push(`${live.length - room} not shown`)
  return [`── ${counts.join(', ')}`, ...live.slice(0, room).map((job) => jobRow(jobs, job, owner))]
}

/** An unfinished line, such as a progress bar, takes the place of the command. */
function jobRow(jobs: JobRegistry, { id, status, label, startedAt }: JobSnapshot, owner: Owner): string {
  const { text } = jobs.peek(id, owner, { tailLines: 1, maxBytes: 1024 })
  const unfinished = text.endsWith('\n') ? '' : oneLine(text.replace(/^\[\d+ frames? overwritten\] /, ''))
  return `${id} ${status} ${Math.floor((Date.now() - startedAt) / 1000)}s  ${unfinished || oneLine(label)}`
}

/**
 * Wrapping is off while the rows are drawn, so each takes one line whatever the width of its characters. The
 * cursor goes back to the first row, from where one erase clears them all, even after a resize.
 */
function draw(rows: string[]): string {
  if (rows.length === 0) return ''
  const up = rows.length > 1 ? `\x1b[${rows.length - 1}A` : ''
  return `\x1b[?7l${rows.map(fitToWidth).join('\n')}\x1b[?7h${up}\r`
}

function fitToWidth(row: string): string {
  const width = process.stdout.columns || 80
  const characters = Array.from(row.slice(0, 2 * width + 2))
  return characters.length > width ? `${characters.slice(0, width - 1).join('')}…` : row
}
