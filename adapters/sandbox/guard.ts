/** A path that stays read-only within a writable folder, because what it holds would run outside the sandbox. */
export interface Guard {
  path: string
  /** What takes its place if it is missing. A guard with none protects only what is there already. */
  standIn?: 'folder' | 'file' | 'commondir' | undefined
  /** It is a folder that is guarded whole, because it cannot be looked into. */
  isUnreadable?: boolean
}

/** Says that a repository is its own common folder, which is so without that file too. */
export const ownCommondir = './\n'

/** The folder that says that the file beside it is only a stand-in. The watchdog knows this ending too. */
export const markerOf = (file: string): string => `${file}.xstate-jobs`
