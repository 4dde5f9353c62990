// What a bundle for a browser has in place of `checkProducer`, so that the rest of its entry can be used there.
import { JobError } from '../../actors/index.js'

export function checkProducer(): never {
  throw new JobError('unsupported', 'checkProducer needs Node, and this bundle was made for a browser')
}
