export { shareJobs, type ShareOptions, type Sharing } from '../control/share.js'
export { chartJson, type ChartJson } from '../control/chart-json.js'
export { startInspector, type Inspector, type InspectorOptions } from './start-inspector.js'
