// The images in a person's message. The log holds their bytes, so that no request depends on a file or a server.
import { invalid } from '../../../options/schema.js'

type Bytes = Uint8Array | ArrayBuffer | string

/** Bytes, base64 or a `data:` URL. PNG, JPEG, GIF and WebP are recognised, and any other needs its `mediaType`. */
export type ImageInput = Bytes | URL | { data: Bytes; mediaType?: string | undefined }

export interface LoggedImage {
  /** Base64. */
  data: string
  mediaType: string
}

const signatures = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s }

export function imagesOf(images: readonly ImageInput[] = []): LoggedImage[] {
  if (!Array.isArray(images)) throw invalid('images', 'a list')
  return images.map((image: ImageInput, index) => {
    const { data, mediaType } =
      'data' in Object(image)
        ? (image as { data: Bytes; mediaType?: string })
        : { data: image, mediaType: undefined }
    const given = data instanceof URL ? data.href : data
    const [header = '', declared] =
      (typeof given === 'string' && /^data:([^;,]*)[^,]*;base64,/.exec(given)) || []
    const bytes = bytesIn(typeof given === 'string' ? given.slice(header.length) : given)
    if (!bytes?.length)
      throw invalid(`image ${index + 1}`, 'bytes, base64 or a data: URL; read a file or a link first')
    // A provider refuses an image whose declared type is not its real one.
    const start = bytes.toString('latin1', 0, 12)
    const found = Object.entries(signatures).find(([, signature]) => signature.test(start))?.[0]
    const type = found ? `image/${found}` : String(mediaType ?? declared)
    if (!type.startsWith('image/'))
      throw invalid(`image ${index + 1}`, 'PNG, JPEG, GIF or WebP, or { data, mediaType }')
    return { data: bytes.toString('base64'), mediaType: type }
  })
}

function bytesIn(data: unknown): Buffer | undefined {
  if (typeof data === 'string') return /[^\w\s+/=-]/.test(data) ? undefined : Buffer.from(data, 'base64')
  if (data instanceof ArrayBuffer) return Buffer.from(data)
  return data instanceof Uint8Array ? Buffer.from(data) : undefined
}
