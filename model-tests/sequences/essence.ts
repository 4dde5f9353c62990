// The contract fixes phrases, not whole sentences. These keep what it fixes, so the model need not copy wording.

const detailPhrases = /reason-.|said-.|timed out after \d+ ms|lost in a restart|work may be orphaned/g
const errorPhrases = [
  /unknown job [\w-]+/,
  /job \S+ belongs to another session/,
  /no job controller serves this agent/,
  /background job limit reached for this owner \(limit: \d+\)/,
  /invalid (job kind|job label|outputLimitBytes|wait timeout)/,
  /wait aborted/,
]

/** A result, with the detail of each failed job cut down to its phrases, because the registry may have worded it. */
export function essence(value) {
  if (Array.isArray(value)) return value.map(essence)
  if (!value?.status) return value
  const detail = value.status === 'failed' ? (value.detail?.match(detailPhrases) ?? []) : value.detail
  return { ...value, detail, id: lasting(value.id), parentId: lasting(value.parentId) }
}

/** A job in the foreground has no lasting id. */
const lasting = (id) => (id?.includes('-') ? id : id && 'foreground')

export function essenceOfError(error) {
  if (/^(run|cancel) threw$/.test(error.message)) return error.message
  // Anything else without a code is a fault, and its stack differs between the registry and the model.
  if (!error.code) return error.stack
  return {
    code: error.code,
    phrase: errorPhrases.flatMap(
      (phrase) => error.message.match(phrase)?.[0].replace(/foreground\S*/, 'foreground') ?? [],
    ),
  }
}
