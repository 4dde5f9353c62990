import { useChat } from '@ai-sdk/react'
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai'
import type { ChatAddToolApproveResponseFunction, DynamicToolUIPart } from 'ai'
import { useEffect, useState } from 'react'
import { createRoot } from 'react-dom/client'
import type { AgentUIChunk, AgentUIJob, AgentUIMessage } from 'xstate-jobs/agent'

const transport = new DefaultChatTransport<AgentUIMessage>({
  api: 'chat',
  // The server has the history, and reads only the last message.
  prepareSendMessagesRequest: ({ messages, trigger, messageId }) => ({
    body: { messages: messages.slice(-1), trigger, messageId },
  }),
})

function useAgent() {
  const [jobs, setJobs] = useState<AgentUIJob[]>([])
  const chat = useChat<AgentUIMessage>({
    id: 'main',
    transport,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onData: ({ data }) => setJobs(data),
  })
  const { status, setMessages, resumeStream } = chat
  const isStreaming = status === 'submitted' || status === 'streaming'

  useEffect(() => {
    if (isStreaming) return undefined
    const updates = new EventSource('updates')
    updates.addEventListener('message', ({ data }: MessageEvent<string>) => {
      if (data === '[DONE]') return
      const chunk = JSON.parse(data) as AgentUIChunk
      if (chunk.type === 'data-jobs') setJobs(chunk.data)
      if (chunk.type !== 'data-conversation') return
      setMessages(chunk.data.messages)
      if (chunk.data.streaming) void resumeStream()
    })
    return () => updates.close()
  }, [isStreaming, setMessages, resumeStream])

  return { ...chat, jobs, isStreaming }
}

function Page() {
  const { messages, jobs, error, isStreaming, sendMessage, addToolApprovalResponse } = useAgent()
  const send = (form: FormData) => void sendMessage({ text: form.get('text') as string })
  return (
    <>
      {messages.map((message) => (
        <Message key={message.id} message={message} answer={addToolApprovalResponse} />
      ))}
      <aside aria-label="Jobs">
        {jobs.map(({ id, label, output }) => (
          <figure key={id}>
            <figcaption>Running: {label}</figcaption>
            <pre>{output}</pre>
          </figure>
        ))}
      </aside>
      {error && <p role="alert">{error.message}</p>}
      <form action={send}>
        <input name="text" aria-label="Message" required />
        <button disabled={isStreaming}>Send</button>
        <button type="button" onClick={() => void fetch('cancel', { method: 'POST' })}>
          Stop
        </button>
      </form>
    </>
  )
}

type Answer = ChatAddToolApproveResponseFunction

function Message({
  message: { role, metadata, parts },
  answer,
}: {
  message: AgentUIMessage
  answer: Answer
}) {
  const { cause, reason = 'answered' } = metadata ?? {}
  return (
    <article>
      <h3>{role === 'user' ? 'You' : cause === 'wake' ? 'Agent, woken by a job' : 'Agent'}</h3>
      {parts.map((part, index) => {
        if (part.type === 'text') return <p key={index}>{part.text}</p>
        return part.type === 'dynamic-tool' && <Call key={index} part={part} answer={answer} />
      })}
      {reason !== 'answered' && <em>The turn ended: {reason}.</em>}
    </article>
  )
}

function Call({ part, answer }: { part: DynamicToolUIPart; answer: Answer }) {
  const { question, agentId } = (part.approval?.descriptor ?? {}) as { question?: string; agentId?: string }
  const { output } = part
  return (
    <fieldset>
      <legend>{part.toolName}</legend>
      <pre>{JSON.stringify(part.input, null, 2)}</pre>
      {part.state === 'approval-requested' && (
        <>
          <pre>{question ?? `May the agent ${agentId} make this call?`}</pre>
          <button onClick={() => void answer({ id: part.approval.id, approved: true })}>Approve</button>
          <button onClick={() => void answer({ id: part.approval.id, approved: false })}>Deny</button>
        </>
      )}
      {part.state === 'output-available' && (
        <pre>{typeof output === 'string' ? output : JSON.stringify(output)}</pre>
      )}
      {part.state === 'output-error' && <pre>{part.errorText}</pre>}
      {part.state === 'output-denied' && <em>You denied this call.</em>}
    </fieldset>
  )
}

createRoot(document.querySelector('main')!).render(<Page />)
