export function say(message: string): void {
  process.stderr.write(`xstate-jobs: ${message}\n`)
}

/** Resolves once the text has left the process, with whether anybody still reads. */
export function print(text: string | Uint8Array): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (cause?: NodeJS.ErrnoException | null) => {
      if (cause && cause.code !== 'EPIPE') reject(new Error(`cannot write the output: ${cause.message}`))
      else resolve(!cause)
    })
  })
}
