// A tool's result as the log holds it, on either version of the AI SDK.
import type { ToolResultPart } from 'ai'
import { rendered } from '../../../text/rendered.js'
import { bytesOf } from '../../../text/wording.js'

export type Output = ToolResultPart['output']

/** An image or another file. `data` is base64 in `ai` 6, and a tagged union in `ai` 7. */
export interface Media {
  type: string
  mediaType?: string
  data?: unknown
  url?: string
}

export const interrupted: Output = {
  type: 'error-text',
  value: 'Interrupted before a result was recorded. The call may have run in part, and is not repeated.',
}

export const neverBegan: Output = {
  type: 'error-text',
  value: 'Interrupted while waiting for approval. The call did not run. Make it again if it is still needed.',
}

export function isMedia(part: unknown): boolean {
  const { type, data, url } = Object(part) as Partial<Media>
  return /^((image|file)-(data|url)|media|(reasoning-)?file)$/.test(String(type)) && Boolean(data ?? url)
}

export const mediaTypeOf = ({ type, mediaType }: Media): string =>
  mediaType ?? (type.startsWith('image') ? 'image/*' : 'application/octet-stream')

export const mediaIn = (output: Output): Media[] =>
  output.type === 'content' ? (output.value.filter(isMedia) as Media[]) : []

export const mention = (media: Media, note: string): string => `[${mediaTypeOf(media)}, ${note}]`

export const isError = (output: Output): boolean => output.type.startsWith('error')

/** All of it but its media. */
export function textOf(output: Output): string {
  if (!('value' in output)) return output.reason ?? ''
  if (output.type === 'content') {
    const rest = output.value.filter((part) => !isMedia(part))
    return rest.map((part) => ('text' in part ? part.text : JSON.stringify(part))).join('\n')
  }
  return typeof output.value === 'string' ? output.value : JSON.stringify(output.value)
}

/** Its text, and a line with the note for each of its media. */
export function plainText(output: Output, note: string): string {
  return [textOf(output), ...mediaIn(output).map((media) => mention(media, note))].filter(Boolean).join('\n')
}

/** The beginning and the end of a text. */
export function shortened(text: string, maxBytes: number): string {
  return bytesOf(text) <= maxBytes ? text : rendered(text, maxBytes)
}

/** Media stay whole, for a part of one is of no use. */
export function trimmed(output: Output, maxBytes: number): Output {
  const text = textOf(output)
  if (bytesOf(text) <= maxBytes) return output
  const value = shortened(text, maxBytes)
  if (output.type !== 'content') return { type: isError(output) ? 'error-text' : 'text', value }
  return { type: 'content', value: [{ type: 'text', text: value }, ...output.value.filter(isMedia)] }
}

/** Bytes become base64. A value that is no JSON throws here, rather than in the log later. */
export function storable(output: Output): Output {
  function withBase64(this: Record<string, unknown>, key: string, value: unknown): unknown {
    const bytes = this[key] instanceof ArrayBuffer ? new Uint8Array(this[key]) : this[key]
    return bytes instanceof Uint8Array ? Buffer.from(bytes).toString('base64') : value
  }
  return JSON.parse(JSON.stringify(output, output.type === 'content' ? withBase64 : undefined)) as Output
}
