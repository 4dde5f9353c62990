export { serveMcp, type McpOptions, type McpSession } from './serve-mcp.js'
