import type { TerminalSize } from '../../../actors/index.js'

export const [shortestSide, longestSide] = [2, 1000]

export function terminalOf({ tty }: { tty?: boolean | TerminalSize | undefined }): TerminalSize | undefined {
  return tty === true ? { columns: 120, rows: 40 } : tty || undefined
}

export function checkSize({ columns, rows }: TerminalSize): void {
  if ([columns, rows].some((side) => side < shortestSide || side > longestSide)) {
    throw new Error('its columns and rows must each be from 2 to 1,000')
  }
}
