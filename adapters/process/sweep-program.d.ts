/** The source of `watchdog-main.ts` and all that it imports, as one script. The build writes it. */
declare const sweepProgram: string
export default sweepProgram
