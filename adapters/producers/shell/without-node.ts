// What a bundle for a browser has in place of `shellJob`, so that the rest of its entry can be used there.
import { JobError } from '../../../actors/index.js'

export function shellJob(): never {
  throw new JobError('unsupported', 'shellJob needs Node, and this bundle was made for a browser')
}
