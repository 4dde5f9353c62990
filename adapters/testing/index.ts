export { checkProducer } from './check-producer.js'
export { createFakeJob, type FakeJob, type FakeJobOptions } from './fake-job.js'
export type { ProducerCheck } from './options.js'
export { createVirtualClock, type VirtualClock } from './virtual-clock.js'
