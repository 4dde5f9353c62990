import { loadPeer } from '../../package/peers.js'

export const sdk: typeof import('ai') = await loadPeer('xstate-jobs/agent', 'ai', () => import('ai'))
