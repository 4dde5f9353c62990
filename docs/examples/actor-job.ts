import { createActor, fromPromise, toPromise } from 'xstate'
import { actorJob, fromJob } from 'xstate-jobs'

const measure = fromPromise(async ({ input }: { input: string }) => ({ letters: input.length }))
const measuring = fromJob(() => actorJob(measure, { label: 'measure a word', input: 'statechart' }))

const { snapshot } = await toPromise(createActor(measuring).start())
console.log(snapshot.id, snapshot.data?.letters) // prints: actor-1 10
