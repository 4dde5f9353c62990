import type { RegistryOptions } from '../../../actors/index.js'

/** Loads and starts the inspector for `--inspect`. It needs no closing, as it never keeps the process alive. */
export async function observerIf(wanted: boolean | undefined): Promise<RegistryOptions['inspect']> {
  if (!wanted) return undefined
  const { startInspector } = await import('../inspector/index.js')
  return (await startInspector()).inspect
}
