/**
 * Git prefers these variables to every setting, so they run the editor that the command itself chose, with `git -c` or
 * a variable, and pass over those in git's files, which are for a person.
 */
function gitEditor(setting: string, otherwise: string): string {
  const chosen = `GIT_DIR=/dev/null GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git config ${setting}`
  return `sh -c 'editor=$(${chosen}); eval "\${editor:-${otherwise}}" \\"\\$@\\" >&2' editor`
}

/** An editor that says so, and leaves the text as it is. Programs split it in many ways, so it has only plain words. */
const noEditor = 'echo No editor was opened, as this command has no terminal. It left this file unchanged:'

const editors = (editor: string) => ({
  EDITOR: editor,
  GH_EDITOR: editor,
  HGEDITOR: editor,
  JJ_EDITOR: editor,
  SVN_EDITOR: editor,
})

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
  ...editors(noEditor),
  VISUAL: undefined,
  GIT_EDITOR: gitEditor('core.editor', '${VISUAL:-${EDITOR:-vi}}'),
  GIT_SEQUENCE_EDITOR: gitEditor('sequence.editor', '${GIT_EDITOR:-vi}'),
  KUBE_EDITOR: undefined,
  SUDO_EDITOR: undefined,
  SYSTEMD_EDITOR: undefined,
  GIT_TERMINAL_PROMPT: '0',
  PYTHONUNBUFFERED: '1',
}

/**
 * On a terminal a prompt can be answered, and the size is the terminal's. The editor is the one that POSIX names,
 * because the person's own may be a window.
 */
export const onTerminal = {
  ...editors('vi'),
  GIT_TERMINAL_PROMPT: undefined,
  COLUMNS: undefined,
  LINES: undefined,
}
