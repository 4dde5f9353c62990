import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { build } from 'vite'
import { onTestFinished } from 'vitest'
import { root } from '../../support/processes.js'

const html = `<!doctype html><button>Connect</button>
<script src="inspect.js"></script>
<script>
  const received = (window.received = [])
  document.querySelector('button').onclick = () =>
    stately.createBrowserReceiver().subscribe((event) => received.push(event))
</script>`

/** A page in place of Stately's hosted one. It connects with their own receiver when its button is pressed. */
export async function standInViewer() {
  const entry = join(root, 'node_modules/@statelyai/inspect/dist/index.mjs')
  const [{ output }] = await build({
    configFile: false,
    logLevel: 'silent',
    define: { 'process.env.NODE_ENV': '"production"' },
    build: { write: false, lib: { entry, name: 'stately', formats: ['iife'] } },
  })
  const requests = []
  const server = createServer(({ url, headers }, response) => {
    requests.push({ url, headers })
    const [type, body] = url === '/inspect.js' ? ['text/javascript', output[0].code] : ['text/html', html]
    response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { url: `http://127.0.0.1:${server.address().port}/inspect`, requests }
}
