// What the agent does with the commands that its chart passes on.
import { messageOf } from '../../text/wording.js'
import { imagesOf } from './log/images.js'
import { loadable } from './plugin-faults.js'
import type { AgentCommand, AgentSnapshot } from './plugin.js'
import type { Session } from './session.js'

type Message = AgentCommand & { type: 'user.message' }

export function faultIn({ text, images }: Message): string | undefined {
  try {
    const hasImages = imagesOf(images).length > 0
    const isSound =
      typeof text === 'string' ? hasImages || text.trim() !== '' : hasImages && text === undefined
    return isSound ? undefined : 'user.message needs some text as its text'
  } catch (error) {
    return messageOf(error)
  }
}

export function obey(session: Session, given: AgentCommand): void {
  try {
    const command = given.type === 'plugin.add' ? { ...given, plugin: loadable(given.plugin) } : given
    const isKnown = carryOut(session, command)
    if (session.plugins.hear(command) || isKnown) return
    if (!session.plugins.isLoading) throw new Error(`no plugin takes ${command.type}`)
    void session.plugins.settled().then(() => obey(session, command))
  } catch (error) {
    session.tell({ type: 'refused', message: messageOf(error) })
  }
}

/** Says whether the command is the agent's own. */
function carryOut(session: Session, command: AgentCommand): boolean {
  switch (command.type) {
    case 'user.message': {
      const images = imagesOf(command.images)
      session.record({
        type: 'input',
        from: 'person',
        text: command.text ?? '',
        ...(images.length > 0 && { images }),
      })
      return true
    }
    case 'approval.answer':
      if (
        !session.answer ||
        (session.agent.getSnapshot() as AgentSnapshot).context.question?.id !== command.id
      )
        throw new Error(`no open question has the id ${command.id}`)
      session.answer(command)
      session.answer = undefined
      return true
    case 'plugin.add':
      session.plugins.add([command.plugin])
      return true
    case 'plugin.remove':
      if (!session.plugins.remove(command.name)) throw new Error(`no plugin is named ${command.name}`)
      return true
    default:
      return command.type === 'cancel'
  }
}
