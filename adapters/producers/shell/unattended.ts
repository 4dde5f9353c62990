/**
 * Git prefers these variables to every setting, so they run the editor that the command itself chose, with `git -c` or
 * a variable, and pass over those in git's files, which are for a person.
 */
function gitEditor(setting: string, otherwise: string): string {
  const chosen = `GIT_DIR=/dev/null GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git config ${setting}`
  return `sh -c 'editor=$(${chosen}); eval "\${editor:-${otherwise}}" \\"\\$@\\"' editor`
}

/** Discourages colours, pagers, editors, prompts and buffering. The caller's `env` overrides it. */
export const unattended = {
  // `tput` fails on a terminal that is dumb, unnamed or unknown, and every system knows this one.
  TERM: 'xterm-256color',
  NO_COLOR: '1',
  CLICOLOR: '0',
  FORCE_COLOR: undefined,
  CLICOLOR_FORCE: undefined,
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  // `true` leaves the text as it is.
  EDITOR: 'true',
  VISUAL: undefined,
  GIT_EDITOR: gitEditor('core.editor', '${VISUAL:-${EDITOR:-true}}'),
  GIT_SEQUENCE_EDITOR: gitEditor('sequence.editor', '${GIT_EDITOR:-true}'),
  GH_EDITOR: 'true',
  HGEDITOR: 'true',
  JJ_EDITOR: 'true',
  SVN_EDITOR: 'true',
  KUBE_EDITOR: undefined,
  SUDO_EDITOR: undefined,
  SYSTEMD_EDITOR: undefined,
  GIT_TERMINAL_PROMPT: '0',
  PYTHONUNBUFFERED: '1',
}

/** On a terminal a prompt can be answered, and the size is the terminal's. */
export const onTerminal = { GIT_TERMINAL_PROMPT: undefined, COLUMNS: undefined, LINES: undefined }
