/**
 * An action that a chart only names. Its interpreter carries such actions out in the order in which they were named,
 * once `send` has returned, so the user code that they call finds the actor free to answer.
 */
export function effect(): void {}
