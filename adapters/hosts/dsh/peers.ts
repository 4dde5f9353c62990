import { loadPeer } from '../../package/peers.js'

const feature = 'xstate-jobs/dsh'
const packages = '@deepseek-ai/cordis @deepseek-ai/dsh-jobs @deepseek-ai/dsh-scope'

export const cordis = await loadPeer(feature, packages, () => import('@deepseek-ai/cordis'))
export const dshJobs = await loadPeer(feature, packages, () => import('@deepseek-ai/dsh-jobs'))
export const dshScope = await loadPeer(feature, packages, () => import('@deepseek-ai/dsh-scope'))
