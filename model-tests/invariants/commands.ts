// What each command does. Any of them can be given from inside a listener, a `wake`, a `run` or a `cancel`.
import type { AnyActorRef } from 'xstate'
import type { JobSnapshot } from 'xstate-jobs'
import { checkGone, checkViews, noteSnapshot } from './checks.js'
import { choose, isFinal, isLive, pick, rootOf, type Job } from './facts.js'
import type { Host } from './host.js'
import { openNotices, useNotices } from './notices.js'
import type { Command } from './programs.js'
import { addHandle, declare } from './work.js'

type Perform = (host: Host, command: Command) => unknown

export function perform(host: Host, given: Command[], from?: string): void {
  for (const command of given) {
    try {
      commands[command.type](host, command)
      host.meet(`${command.type} from ${from}`, from)
    } catch (error) {
      host.allowRefusal(error)
    }
  }
}

/** A command on a recent job, given by the handle that started it. */
const onJob =
  (act: (host: Host, job: Job & { id: string }, variant: number, command: Command) => unknown): Perform =>
  (host, command) => {
    const job = pick(host.jobs, command.target)
    if (job?.id) act(host, job as Job & { id: string }, command.variant, command)
  }

const callerOf = (job: Job) => job.handle?.owner
const handleFor = (host: Host, { target, variant }: Command) =>
  variant % 12 === 11 ? undefined : pick(host.handles, target)
const send = (actor: AnyActorRef | undefined, event: { type: string }) =>
  actor?.getSnapshot().status === 'active' && (actor.send(event), true)

function signalFor({ aborts }: Host): AbortSignal {
  aborts.push(new AbortController())
  return aborts.at(-1)!.signal
}

const commands: Record<Command['type'], Perform> = {
  start(host, command) {
    const { job, start } = declare(host, handleFor(host, command), command)
    host.check(host.registry.start(start) === job.id, 'start gives the id of the job', job)
  },
  runInForeground(host, command) {
    const { job, start } = declare(host, handleFor(host, command), command)
    const options = { promoteAfterMs: choose(command.variant, 5, 5, 40), signal: signalFor(host) }
    host.track(host.registry.runInForeground(start, options), ({ snapshot, keep, release }) => {
      noteSnapshot(host, snapshot)
      if (command.variant < 30) release()
      else job.id = keep()
    })
    if (job.work) host.hold(job, job.id!)
  },
  leaveRunning: onJob((host, earlier, _variant, command) => {
    const { job, start } = declare(host, earlier.handle, command)
    job.isLeftover = true
    earlier.startSuccessor?.({ label: () => job.label, timeoutMs: start.timeoutMs, run: start.run })
  }),
  end: onJob((_host, job, variant) => job.work?.end(choose(variant, 'completed', 'completed', 'failed'))),
  write: onJob((_host, job, variant) => {
    if (!isLive(job) || !job.work) return
    job.work.log.write('ready\n')
    job.hasWritten = true
    if (variant % 2 === 1) job.work.end('completed')
  }),
  kill: onJob(({ registry }, job) => {
    registry.kill(job.id, callerOf(job))
    job.reportedBy = 'command'
  }),
  interrupt: onJob(({ registry }, job) => registry.interrupt(job.id, callerOf(job), 'a reason')),
  collect: onJob(({ registry }, job, variant) => {
    registry[choose(variant, 'read', 'acknowledge')](job.id, callerOf(job))
    if (isFinal(registry.get(job.id, callerOf(job)))) job.reportedBy = 'command'
  }),
  wait: onJob((host, job, variant) => {
    const answer = host.registry.wait(job.id, choose(variant, 15, 300), callerOf(job), signalFor(host))
    const isFirst = !job.reportedBy
    job.reportedBy ??= 'wait'
    host.track(answer, (snapshot) => {
      noteSnapshot(host, snapshot)
      if (isFinal(snapshot)) job.reportedBy = 'command'
      host.meet('a wait reports an ending', isFirst && isFinal(snapshot))
    })
  }),
  abort: ({ aborts }, { target }) => pick(aborts, target)?.abort(new Error('aborted on purpose')),
  watch: onJob((host, job) => {
    const { hasWritten } = job
    host.track(host.registry.watch(job.id, 300, callerOf(job), { pattern: 'ready' }), ({ result }) => {
      const isMissed = result === 'finished' ? job.hasWritten : result === 'timed-out' && hasWritten
      host.check(!isMissed, 'watch finds a line that was written', job)
      host.meet(
        'a watch matches after the record has gone',
        result === 'matched' && job.story.includes('removed'),
      )
    })
  }),
  look: onJob((host, job) => {
    const { registry } = host
    const [id, caller] = [job.id, callerOf(job)]
    noteSnapshot(host, registry.peek(id, caller).snapshot)
    registry.peekBytes(id, caller)
    registry.pidOf(id, caller)
    registry.hasProcess(id, 1, caller)
    if (registry.takesInput(id, caller)) registry.input(id, 'y\n', caller)
    const { terminal, finishedAt } = registry.peek(id, caller).snapshot
    if (terminal && finishedAt === undefined)
      registry.resize(id, { ...terminal, rows: terminal.rows + 1 }, caller)
    host.track(registry.filter(id, 'ready', caller), ({ snapshot }) => noteSnapshot(host, snapshot))
    const pages = registry.follow(id, caller)
    host.track(pages.next().then(() => pages.return?.()))
    registry.reserveIds([`bash-${registry.now() + registry.maxConcurrentJobsPerOwner}`])
  }),
  sendToJob: onJob((host, job, variant) => {
    const outcome = choose(variant, undefined, undefined, undefined, 'completed', 'failed')
    const type = outcome
      ? `work.${outcome}`
      : choose(variant, 'stop', 'stop', 'stop', 'deadline', 'overdue', 'shutdown')
    if (!send(job.actor, { type })) return
    if (outcome) job.offers.push(outcome)
    host.meet(`an actor is sent ${type}`)
  }),

  createOwner(host, { target, variant }) {
    const id = choose(variant, 'alice', 'bob')
    const isStoredFor = (job: Job) => !job.handle && host.store?.disk.jobs[job.id!]?.ownerSession === id
    const open = () => host.registry.createOwner(id, { scope: pick(host.scopes, target) })
    addHandle(host, {}, open, host.isClosing ? [] : host.jobs.filter(isStoredFor))
  },
  shareOwner(host, { target }) {
    const shareOf = pick(host.handles, target)
    if (shareOf) addHandle(host, { shareOf }, () => host.registry.shareOwner(shareOf.owner!))
  },
  awaitOnDispose(host, { target }) {
    const handle = pick(host.handles, target)
    if (!handle) return
    const work = { since: host.clock.now() }
    if (!handle.owner!.signal.aborted && handle.actor?.getSnapshot().hasTag('open')) handle.awaited.add(work)
    const promise = new Promise<void>((resolve) =>
      host.settlers.push(() => (handle.awaited.delete(work), resolve())),
    )
    handle.owner!.awaitOnDispose(promise)
  },
  disposeOwner(host, { target, variant }) {
    const handle = pick(host.handles, target)
    if (!handle) return
    if (variant % 5 === 4)
      return host.meet('an actor is sent dispose', send(handle.actor, { type: 'dispose' }))
    host.meet('a share with a promise is disposed of', handle.shareOf && handle.awaited.size > 0)
    host.track(handle.owner!.dispose(), () => checkGone(host, handle))
  },
  disposeOwnJobs: onJob((host, { api }) => api && host.track(api.dispose())),
  createScope: ({ registry, scopes }, { target }) => scopes.push(registry.createScope(pick(scopes, target))),
  listen(host, { target, variant, inside = [] }) {
    const heard: string[] = []
    const turns = [...inside]
    const hear = (type?: string, snapshot?: JobSnapshot) => {
      if (snapshot) heard.push(`${snapshot.label} ${type}`)
      checkViews(host)
      // One command each time, so that a listener that causes its own announcement runs out.
      perform(host, turns.splice(0, 1), 'a listener')
      if (variant >= 54) throw new Error('a listener threw on purpose')
    }
    const { registry } = host
    const scope = (target > 1 && pick(host.scopes, target)) || registry
    const only = target === 1 ? pick(host.handles, variant)?.owner : undefined
    const listen = choose(
      variant,
      () => scope.onChange(({ type, snapshot }) => hear(type, snapshot), only),
      () => scope.onJobDone((snapshot) => hear('ended', snapshot), only),
      () => scope.onJobsChanged(() => hear(), only),
    )
    host.undos.push(listen())
    host.hearings.push(heard)
  },
  undo: ({ undos, scopes }, { target, variant }) =>
    variant % 3 === 2 ? pick(scopes, target)?.dispose() : pick(undos, target)?.(),
  openNotices(host, command) {
    const handle = pick(host.handles, command.target)
    if (handle) openNotices(host, rootOf(handle), command)
  },
  useNotices,
  settlePromise: ({ settlers }, { variant }) => settlers.shift()?.(variant % 3 !== 2),
  dispose(host, { variant }) {
    if (variant % 4 !== 3) return
    host.isClosing = true
    host.track(host.registry.dispose(), () => checkGone(host))
  },
}
