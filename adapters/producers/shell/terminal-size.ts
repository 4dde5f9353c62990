import type { TerminalSize } from '../../../actors/index.js'
import type { ShellJobOptions } from './options.js'

export function terminalOf({ tty }: Pick<ShellJobOptions, 'tty'>): TerminalSize | undefined {
  return tty === true ? { columns: 120, rows: 40 } : tty || undefined
}
