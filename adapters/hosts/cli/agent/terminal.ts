// All that the command prints and reads goes through here, so that output never runs into a line that is being typed.
import { EventEmitter, once } from 'node:events'
import { clearScreenDown, createInterface, cursorTo, moveCursor, type Interface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { redact } from '../../../credentials/withhold.js'
import { harmless } from './wording.js'

const chatPrompt = '> '
/** Long enough to read what was typed before a question. */
const typeAheadMs = 100

export interface Chat {
  onMessage(this: void, text: string): void
  onEnd(this: void): void
}

export class Terminal {
  #editor: Interface | undefined
  readonly #answers = new EventEmitter()
  /** Output that waits while a question is open, so that the question stays in view. */
  #held: (() => void)[] | undefined

  /** With no keyboard, there is nobody to ask. */
  constructor(readonly keyboard: NodeJS.ReadStream | undefined) {}

  print(text: string, stream: NodeJS.WriteStream = process.stderr): void {
    if (this.#held) this.#held.push(() => this.print(text, stream))
    else this.#printAbovePrompt(text, stream)
  }

  /** Prints a message of the command's own. */
  readonly tell = (message: string): void => this.print(`xstate-jobs: ${redact(message)}`)

  chat({ onMessage, onEnd }: Chat): void {
    const editor = this.#openEditor((text) => {
      editor.prompt()
      if (text.trim()) onMessage(text)
    })
    editor.on('close', onEnd)
    editor.setPrompt(chatPrompt)
    editor.prompt()
  }

  /** Gives the line that is typed in answer, which is empty if the input ends. Nothing typed earlier counts. */
  async ask(question: string, prompt: string, signal: AbortSignal): Promise<string> {
    const isChat = this.#editor !== undefined
    // A single task takes the terminal only now, so that it can run in the background or beside a pager.
    const editor = this.#editor ?? this.#openEditor()
    const held: (() => void)[] = (this.#held = [])
    let draft = ''
    try {
      await sleep(typeAheadMs, undefined, { signal })
      if (!this.#editor) return ''
      draft = this.clearLine()
      editor.setPrompt(prompt)
      this.#printAbovePrompt(question, process.stderr)
      const [answer] = (await once(this.#answers, 'answer', { signal })) as [string]
      return answer
    } finally {
      this.#held = undefined
      this.clearLine()
      if (!isChat) this.close()
      editor.setPrompt(chatPrompt)
      this.#editor?.prompt()
      this.#editor?.write(draft)
      for (const print of held) print()
    }
  }

  /** Gives what had been typed. */
  clearLine(): string {
    const typed = this.#editor?.line ?? ''
    if (typed) for (const name of ['e', 'u']) this.#editor?.write(null, { ctrl: true, name })
    return typed
  }

  close(): void {
    this.#editor?.close()
  }

  /** `onLine` gets the lines that answer no question. */
  #openEditor(onLine?: (text: string) => void): Interface {
    const editor = createInterface({ input: this.keyboard!, output: process.stderr, prompt: '' })
    editor.on('line', (text) => this.#answers.emit('answer', text) || onLine?.(text))
    // While the editor has the terminal, Ctrl-C is a key like any other.
    editor.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'))
    editor.on('error', () => editor.close())
    editor.on('close', () => {
      this.#erasePrompt()
      this.#editor = undefined
      this.#answers.emit('answer', '')
    })
    return (this.#editor = editor)
  }

  #printAbovePrompt(text: string, stream: NodeJS.WriteStream): void {
    const rows = this.#erasePrompt()
    stream.write(`${stream === process.stdout && !stream.isTTY ? text : harmless(text)}\n`)
    // The editor goes up by as many rows as its cursor was down, before it draws.
    if (rows > 0) process.stderr.write('\n'.repeat(rows))
    this.#editor?.prompt(true)
  }

  /** Gives the row of the prompt that the cursor was in. */
  #erasePrompt(): number {
    if (!this.#editor) return 0
    const { rows } = this.#editor.getCursorPos()
    moveCursor(process.stderr, 0, -rows)
    cursorTo(process.stderr, 0)
    clearScreenDown(process.stderr)
    return rows
  }
}
