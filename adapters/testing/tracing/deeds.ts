// The ways in which work can ask something outside itself to stop.
import { ChildProcess } from 'node:child_process'
import { Socket } from 'node:net'
import { MessagePort, Worker } from 'node:worker_threads'
import { contextOf } from './context.js'
import { wrap } from './spy.js'

/** Gives the function that undoes it. */
export function traceDeeds(): () => void {
  const isRunning = (child: ChildProcess) => child.exitCode === null && child.signalCode === null
  const isNoConsole = (socket: object) => socket !== process.stdout && socket !== process.stderr
  const undos = [
    trace('signals', process, ['kill']),
    trace('signals', ChildProcess.prototype, ['kill'], isRunning),
    trace('deeds', Worker.prototype, ['postMessage', 'terminate'], (worker) => worker.threadId !== -1),
    trace('deeds', MessagePort.prototype, ['postMessage']),
    trace('deeds', Socket.prototype, ['_write', '_writev', '_final'], isNoConsole),
    trace('deeds', Atomics, ['store']),
  ].flat()
  return () => undos.forEach((undo) => undo())
}

function trace<Subject extends object>(
  what: 'deeds' | 'signals',
  methods: Subject,
  names: string[],
  counts: (subject: Subject) => boolean = () => true,
): (() => void)[] {
  return names.map((name) =>
    wrap(methods, name, (original, given, subject) => {
      if (counts(subject as Subject)) contextOf()?.witness.did(what)
      return original.apply(subject, given)
    }),
  )
}
