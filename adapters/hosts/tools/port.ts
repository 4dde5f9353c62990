import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'

const portPollMs = 50

/** Resolves once a loopback port accepts a connection. */
export async function untilListening(port: number, signal: AbortSignal): Promise<void> {
  for (;;) {
    // Sleeping first lets a job that has already died be the answer, whoever holds the port now.
    await sleep(portPollMs, undefined, { signal })
    const accepted = await Promise.all(['127.0.0.1', '::1'].map((host) => accepts(host, port)))
    if (accepted.includes(true)) return
  }
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (accepted: boolean): void => {
      socket.destroy()
      resolve(accepted)
    }
    // Polling a closed port in the ephemeral range can connect the socket to itself.
    const socket = connect({ host, port, timeout: 1000 }, () => end(socket.localPort !== port))
    socket.on('error', () => end(false)).on('timeout', () => end(false))
  })
}
