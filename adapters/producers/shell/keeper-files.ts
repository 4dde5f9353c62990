// What a keeper and its hosts share. A later version must still attach to a keeper that follows this.
import { join } from 'node:path'

export function filesOf(folder: string): Record<'pipe' | 'output' | 'outcome', string> {
  return { pipe: join(folder, 'pipe'), output: join(folder, 'output'), outcome: join(folder, 'outcome.json') }
}
