// What the paths are followed on. The mutation test loads this module anew for each changed chart.
export { createJobRegistry, fromRegistry, registryOf } from '../../actors/index.js'
export { agentMachine } from '../../machines/agent/agent-machine.js'
export { callMachine } from '../../machines/agent/call-machine.js'
export { goalMachine } from '../../machines/agent/goal-machine.js'
