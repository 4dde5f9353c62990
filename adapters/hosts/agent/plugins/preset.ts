import type { Plugin } from '../plugin.js'
import { delegation } from './delegation.js'
import { goals } from './goals.js'
import { jobTools } from './job-tools.js'
import { skills } from './skills.js'

/** The plugins named `jobs`, `delegation`, `goals` and `skills`. */
export const defaultPreset: readonly Plugin[] = Object.freeze([jobTools, delegation, goals, skills])
