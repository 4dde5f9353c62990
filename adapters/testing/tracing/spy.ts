type Method = (...given: never[]) => unknown

/** Tells `listener` of each call of one object's method, before it is made. */
export function spyOn(target: object, name: string, listener: (...given: unknown[]) => void): void {
  const method = (target as Record<string, Method>)[name]!
  Object.defineProperty(target, name, {
    configurable: true,
    writable: true,
    value(this: unknown, ...given: never[]) {
      listener(...given)
      return method.apply(this, given)
    },
  })
}

type Call = (...given: unknown[]) => unknown

/** Puts `around` in place of a function that the whole process uses. Gives the function that undoes it. */
export function wrap(
  module: object,
  name: string,
  around: (original: Call, given: unknown[], subject: unknown) => unknown,
): () => void {
  const functions = module as Record<string, Call>
  const original = functions[name]!
  const wrapped = new Proxy(original, { apply: (_, subject, given) => around(original, given, subject) })
  functions[name] = wrapped
  return () => {
    if (functions[name] === wrapped) functions[name] = original
  }
}
