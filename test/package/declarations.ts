// Reads the built declarations as a user's compiler does. TypeScript 7 writes them, and ts-morph's 5.9 reads them.
import { join, relative } from 'node:path'
import { Node, Project, SyntaxKind, ts } from 'ts-morph'
import { entries, root } from './entries.js'

const dist = join(root, 'dist')
// Only our own files are read.
const project = new Project({
  compilerOptions: { module: ts.ModuleKind.NodeNext, noResolve: true, noLib: true },
})
project.addSourceFilesAtPaths(join(dist, '**/*.d.ts'))

/** For each entry, the names that it exports, and the statements that they reach and no earlier entry does. */
export function readDeclarations() {
  const seen = new Set<Node>()
  return entries.map((entry) => {
    const exported = exportsOf(entry)
    const reached = new Set([...exported.values()].flat().map(statementOf))
    for (const statement of reached) for (const used of usedBy(statement)) reached.add(used)
    const statements = [...reached].filter((statement) => !seen.has(statement))
    for (const statement of statements) seen.add(statement)
    const names = [...exported].map(([name, [node]]) => (isType(node) ? `type ${name}` : name)).sort()
    return { ...entry, names, statements }
  })
}

export function errorCodes(): string[] {
  const [codes] = exportsOf(entries[0]).get('JobErrorCode')
  return codes
    .getType()
    .getUnionTypes()
    .map((code) => code.getLiteralValueOrThrow() as string)
    .sort()
}

export function placesOfAny(statements: Node[]): string[] {
  return statements
    .flatMap((statement) => statement.getDescendantsOfKind(SyntaxKind.AnyKeyword))
    .map((any) => `${relative(dist, any.getSourceFile().getFilePath())}:${any.getStartLineNumber()}`)
}

function usedBy(node: Node): Node[] {
  if (isHidden(node.compilerNode)) return []
  if (!Node.isIdentifier(node)) return node.forEachChildAsArray().flatMap(usedBy)
  const symbol = node.getSymbol()
  const declarations = (symbol?.getAliasedSymbol() ?? symbol)?.getDeclarations() ?? []
  return declarations.filter((found) => !Node.isSourceFile(found)).map(statementOf)
}

const isHidden = (node: ts.Node) => isChartDetail(node) || isPrivate(node) || isInnerParameter(node)

/** Of the type arguments that XState infers for a chart, these are what a user sends to it and reads from it. */
const chartArguments = { context: 0, event: 1, stateValue: 7, tag: 8, input: 9, output: 10, emitted: 11 }

function isChartDetail(node: ts.Node): boolean {
  const { parent } = node
  if (!parent || !ts.isImportTypeNode(parent) || parent.qualifier?.getText() !== 'StateMachine') return false
  const index = parent.typeArguments.indexOf(node)
  return index !== -1 && !Object.values(chartArguments).includes(index)
}

const isPrivate = (node) =>
  ts.isClassElement(node) && ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private
/** A function that its file does not export is there only for its `ReturnType`. */
const isInnerParameter = (node) =>
  ts.isParameter(node) &&
  ts.isFunctionDeclaration(node.parent) &&
  !(ts.getCombinedModifierFlags(node.parent) & ts.ModifierFlags.Export)

const exportsOf = ({ file }) =>
  project.getSourceFileOrThrow(join(root, file.replace(/js$/, 'd.ts'))).getExportedDeclarations()
const isType = (node: Node) => Node.isInterfaceDeclaration(node) || Node.isTypeAliasDeclaration(node)
const statementOf = (node: Node) => [node, ...node.getAncestors()].at(-2)
