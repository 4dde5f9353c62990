import { JobError } from '../actors/index.js'

/** Loads an optional peer. If it is missing, the error says what to install. */
export async function loadPeer<Module>(
  feature: string,
  packages: string,
  load: () => Promise<Module>,
): Promise<Module> {
  try {
    return await load()
  } catch (cause) {
    if (!String((cause as NodeJS.ErrnoException).code).endsWith('MODULE_NOT_FOUND')) throw cause
    const message = `${feature} needs a package that is not installed; run: npm install ${packages}`
    throw new JobError('unsupported', message, { cause })
  }
}
