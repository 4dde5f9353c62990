import { format } from 'prettier'

/** The source with the fault in it. Throws if the fault no longer applies, or would merely break the syntax. */
export async function plant({ name, file, find, put }, source) {
  const pieces = source.split(find)
  if (pieces.length !== 2) {
    throw new Error(
      `fault "${name}": expected ${JSON.stringify(find)} once in ${file}, found it ${pieces.length - 1} times`,
    )
  }
  const faulty = pieces.join(put)
  try {
    await format(faulty, { parser: 'typescript' })
  } catch (cause) {
    throw new Error(`fault "${name}": it leaves a syntax error in ${file}`, { cause })
  }
  return faulty
}
