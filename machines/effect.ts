/**
 * An action that a chart only names. `ChartRunner` carries such actions out, in the order in which they were named,
 * once the transition is over. So the user code that they call finds the actor free to answer.
 */
export function effect(): void {}
