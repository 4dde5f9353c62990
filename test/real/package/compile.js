// Compiles consumer.ts in the working directory, with that project's TypeScript and the flags given. It checks the
// consumer and our declarations. Other packages' errors are theirs, and finding them takes most of the time.
import ts from 'typescript'

const { options, errors } = ts.parseCommandLine(process.argv.slice(2))
const program = ts.createProgram(['consumer.ts'], options)
const files = program
  .getSourceFiles()
  .filter(({ fileName }) => /^consumer|\/xstate-jobs\/dist\//.test(fileName))
const diagnostics = [...errors, ...files.flatMap((file) => ts.getPreEmitDiagnostics(program, file))]

console.log(
  JSON.stringify({
    checked: files.map(({ fileName }) => fileName),
    errors: ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)),
  }),
)
