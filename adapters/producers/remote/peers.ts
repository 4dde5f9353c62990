import { loadPeer } from '../../package/peers.js'

const load = <Module>(peer: () => Promise<Module>) => loadPeer('xstate-jobs/remote', 'bullmq ioredis', peer)

export const bullmq: typeof import('bullmq') = await load(() => import('bullmq'))
export const ioredis: Pick<typeof import('ioredis'), 'Redis'> = await load(() => import('ioredis'))
