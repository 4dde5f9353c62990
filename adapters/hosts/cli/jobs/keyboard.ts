import { createInterface } from 'node:readline'

interface Typist {
  type(this: void, text: string, close?: boolean): Promise<void>
  detach(this: void): void
}

/** Ctrl-], as in telnet. */
const detachKey = '\x1d'

/**
 * A job's terminal gets every key. A job that has only stdin gets whole lines, which can be edited first. From a pipe
 * the text goes as it is, and its end detaches. Gives the function that stops reading.
 */
export function readKeyboard(hasTerminal: boolean, { type, detach }: Typist): () => void {
  const { stdin } = process
  stdin.setEncoding('utf8').once('end', detach)
  if (!stdin.isTTY) {
    stdin.on('data', (text: string) => {
      stdin.pause()
      void type(text).then(() => stdin.resume())
    })
    return () => stdin.destroy()
  }

  stdin.setRawMode(true).on('data', (keys: string) => {
    const [before = ''] = keys.split(detachKey)
    if (hasTerminal && before) void type(before)
    if (keys.includes(detachKey)) detach()
  })
  const lines = hasTerminal
    ? undefined
    : createInterface({ input: stdin, output: process.stderr, prompt: '', historySize: 0 })
  lines
    ?.on('line', (line) => void type(`${line}\n`))
    .on('SIGINT', () => void type('\x03'))
    // Node pauses the input when it comes back from Ctrl-Z.
    .on('SIGCONT', () => lines.resume())
    .on('close', () => {
      void type('', true)
      stdin.setRawMode(true).resume()
    })
  return () => {
    lines?.removeAllListeners('close').close()
    stdin.setRawMode(false).destroy()
  }
}
