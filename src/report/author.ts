// Names an agent and its session in a report.

import { showName } from "../base/text/message.ts";
import type { Author } from "../history/author.ts";

/**
 * Such as `claude 7f3a9c21`. A person, a script and an agent that the guard does not know all have no agent, though
 * they may have set a session's id themselves.
 */
export function authorName({ agent, session }: Author): string {
  if (session === undefined) return agent === undefined ? "no agent" : showName(agent);
  return `${agent === undefined ? "session" : showName(agent)} ${showName(session)}`;
}
