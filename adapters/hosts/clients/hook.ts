// The program that a client runs as our hook: `node hook.cjs CLIENT [background]`, with the event on stdin.
// It exits 2 with a text for the model on stderr. In every other case it exits 0 and is silent, whatever went wrong.
import { existsSync, readFileSync, readlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { attempt } from '../../flow/attempt.js'
import { pidOf } from '../control/directory.js'
import { isClaudeCodeWindow, linkFor, runtimeEvent, windowKey, type HookEvent } from './hook-protocol.js'

interface HookInput {
  hook_event_name: string
  session_id: string
  prompt?: string
}

/** The longest that a client waits for its server. One that is stopped is only left the question, to find as it goes on. */
const patienceMs = { running: 3000, stopped: 50 }
const serverStartMs = 10_000

/** Only a hook that runs proves that the person has trusted the hooks, so the server cannot say this itself. */
const codexWillWake =
  `${runtimeEvent} If a background job of the jobs server ends while you are idle, you will be woken. ` +
  "So if you have nothing else to do, end your turn rather than wait, unless a tool's answer says otherwise."

const [client, mode] = process.argv.slice(2)
const isCodex = client === 'codex'
const inBackground = mode === 'background'

run().then(tellModel, () => {})

function tellModel(text: string | null | undefined): void {
  if (!text) return
  process.stderr.write(text)
  process.exitCode = 2
}

async function run(): Promise<string | null | undefined> {
  const input = JSON.parse(readFileSync(0, 'utf8')) as HookInput
  const isStart = input.hook_event_name === 'SessionStart'
  if (isCodex && isStart) {
    // As plain text, its opening bracket would make Codex take it for broken JSON.
    const hookSpecificOutput = { hookEventName: 'SessionStart', additionalContext: codexWillWake }
    console.log(JSON.stringify({ hookSpecificOutput }))
    return undefined
  }
  // A window is woken, and a run without one is held. Claude Code has both hooks in either case.
  if (!isCodex && inBackground !== isClaudeCodeWindow()) return undefined

  const key = isCodex ? input.session_id : windowKey(process.env['CLAUDE_PID'])
  const link = linkFor(key)
  // A conversation is resumed before its server is up.
  if (isStart) while (!existsSync(link) && performance.now() < serverStartMs) await sleep(100)
  if (!existsSync(link)) return undefined

  const [{ routeTo }, { ask }] = await Promise.all([
    import('../control/route-to.js'),
    import('../control/route.js'),
  ])
  const event = eventOf(input)
  const query = new URLSearchParams({ key, event, session: input.session_id })
  const patience = event === 'idle' ? {} : { signal: AbortSignal.timeout(patienceMs[stateOf(link)]) }
  return ask<string | null>(routeTo(link), `POST conversation?${query.toString()}`, patience)
}

function eventOf({ hook_event_name: name, prompt = '' }: HookInput): HookEvent {
  if (name !== 'UserPromptSubmit') return inBackground ? 'idle' : 'turn-ending'
  // Both clients also submit what wakes a conversation as a prompt.
  return prompt.startsWith(runtimeEvent) || prompt.startsWith('<task-notification>')
    ? 'woken'
    : 'person-spoke'
}

/** Without /proc, every server counts as running. */
function stateOf(link: string): keyof typeof patienceMs {
  const status = attempt(() => readFileSync(`/proc/${pidOf(readlinkSync(link))}/status`, 'utf8'))
  return /^State:\s+T/im.test(status ?? '') ? 'stopped' : 'running'
}
