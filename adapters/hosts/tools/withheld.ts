/** The line that tells a model why a variable that its command names was empty, if there is such a variable. */
export function withheldNotes(command: string, withheld: string[]): string[] {
  const words = new Set(command.match(/\w+=?/g))
  // A command that sets the variable itself does not miss the host's.
  const names = withheld.filter((name) => words.has(name) && !words.has(`${name}=`))
  if (names.length === 0) return []
  const list = names.slice(0, 5).join(',')
  const how = `the user can pass it on with --pass-env ${list}, or the option passEnv`
  return [`(withheld from the command as a credential: ${list}; ${how})`]
}
