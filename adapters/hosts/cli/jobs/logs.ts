import { constants } from 'node:os'
import type { LogPage } from '../../control/wire.js'
import type { Target } from './find.js'
import { print } from './print.js'

export async function logs(
  target: Target,
  { follow, tail }: { follow?: boolean; tail?: number },
): Promise<number> {
  let page = await target.ask<LogPage>(tail === undefined ? 'GET log' : `GET log&tail=${tail}`)
  // Without `follow`, a job that writes faster than this reads must not keep it going.
  const end = page.size
  for (;;) {
    if (!(await print(page.text))) return 128 + constants.signals.SIGPIPE
    if (follow ? isOver(page) : page.nextOffset >= end) return 0
    page = await target.ask<LogPage>(`GET log&offset=${page.nextOffset}&wait=4000`)
  }
}

export function isOver({ job, nextOffset, size }: Pick<LogPage, 'job' | 'nextOffset' | 'size'>): boolean {
  return job.finishedAt !== undefined && nextOffset >= size
}
