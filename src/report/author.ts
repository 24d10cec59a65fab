// Names an agent and its session in a report.

import { showName } from "../base/text/escape.ts";
import type { Author } from "../history/author.ts";

/** Such as `claude 7f3a9c21`. A person, a script and an agent that the guard does not know all have no agent. */
export function authorName({ agent, session }: Author): string {
  const name = agent === undefined ? "no agent" : showName(agent);
  return session === undefined ? name : `${name} ${showName(session)}`;
}
