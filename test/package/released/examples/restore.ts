import { createActor, toPromise } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const deploy = fromJob(() => shellJob({ command: 'sleep 60' }), { reject: false })

const original = createActor(deploy).start()
const saved = JSON.stringify(original.getPersistedSnapshot())
original.stop()

const restored = createActor(deploy, { snapshot: JSON.parse(saved) }).start()
const { snapshot } = await toPromise(restored)
console.log(snapshot.id, snapshot.status) // prints: bash-1 failed
