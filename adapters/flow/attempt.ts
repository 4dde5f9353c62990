/** The result, or undefined if the call throws: for a look at what may have gone, or may not parse. */
export function attempt<Result>(call: () => Result): Result | undefined {
  try {
    return call()
  } catch {
    return undefined
  }
}
