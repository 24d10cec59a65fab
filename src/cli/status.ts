// The status command: what needs a person, what each session did, and each record's net change.

import { EXIT_BLOCKED, Failure, print, printWarnings, STDERR, STDOUT } from "../base/output.ts";
import { counted, showName } from "../base/text/message.ts";
import { oneOf } from "../base/text/words.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { OPERATOR_ONLY } from "../check/operator-advice.ts";
import type { ProjectView } from "../check/project-view.ts";
import { ENTITIES } from "../forge/entities.ts";
import { currentAuthor } from "../history/author.ts";
import { isNamedBy } from "../lost/find.ts";
import { takeBackLines } from "../report/changes.ts";
import { displayFor } from "../report/display.ts";
import { dismissalOf, findNeeds } from "../status/needs.ts";
import { readOverview } from "../status/overview.ts";
import { openWorktrees } from "../status/worktrees.ts";
import { applyFileChanges } from "../transaction/apply-changes.ts";
import {
  type Invocation,
  noteUnfinishedBatch,
  openHistory,
  ownCommand,
  printJson,
  printLines,
  requireRecording,
  startTime,
} from "./command.ts";
import { statusJson, statusLines } from "./status-report.ts";

const DEFAULT_SINCE = "7d";

function dismiss(view: ProjectView, { words: [word, ...ids], switches }: Invocation): number {
  if (ids.length === 0) throw new Failure("give an entity and its ids, as in: store-guard status --dismiss task T1 T2");
  const entity = oneOf("entity", word, ENTITIES);
  const { agent, session } = currentAuthor(process.env);
  if (agent ?? session) {
    print(
      STDERR,
      `block: true\nreason: an agent's session cannot dismiss what status lists.\nhint: ${OPERATOR_ONLY}\n`,
    );
    return EXIT_BLOCKED;
  }
  requireRecording(view, "a dismissal");
  const worktrees = openWorktrees(view);
  const { needs } = findNeeds(worktrees);
  const chosen = ids.flatMap((id) => {
    const found = needs.flatMap((need) =>
      need.files.filter((file) => isNamedBy(file, { entity, id })).map((file) => ({ need, file })),
    );
    if (found.length > 0) return found;
    throw new Failure(`status lists nothing for ${entity} ${showName(id)}, so nothing was dismissed.`);
  });
  const settled = dismissalOf(worktrees, needs, new Set(chosen.map(({ file }) => file)));
  const work = { door: "status", name: "dismissal", command: ownCommand() } as const;
  const { entry } = applyFileChanges(view, work, () => ({ isRefused: false, changes: [], settled }));
  const problems = [...new Set(chosen.map(({ need }) => need))].map(({ problem }) => problem);
  if (switches.has("json")) printJson({ dismissed: problems, entry, warnings: [...view.notices] });
  else {
    const opening = `Dismissed ${counted(problems.length, "item")}, and changed no record:`;
    printLines([opening, ...problems.map((problem) => `    ${problem}`), ...takeBackLines(entry)]);
    printWarnings([...view.notices]);
  }
  return 0;
}

export async function status(invocation: Invocation): Promise<number> {
  const { switches, words, values } = invocation;
  const { since } = values;
  const period = { since: startTime(since ?? DEFAULT_SINCE), sinceFlag: since === undefined ? [] : ["--since", since] };
  const view = openHistory();
  if (switches.has("dismiss")) return dismiss(view, invocation);
  if (words.length > 0)
    throw new Failure("status takes a record only with --dismiss. For its changes, see store-guard history.");
  noteUnfinishedBatch(view);
  if (!view.config.keepsHistory)
    view.notices.add(`${GUARD_CONFIG} turns the history off, so new changes are missing from this report.`);

  const overview = await readOverview(view, period);
  overview.warnings = [...new Set([...view.notices, ...overview.warnings])];
  if (switches.has("json")) printJson(statusJson(overview, period));
  else {
    print(STDOUT, `${statusLines(overview, period, displayFor(STDOUT)).join("\n")}\n`);
    printWarnings(overview.warnings);
  }
  return 0;
}
