// The status command: what needs a person, what each session did, and each record's net change.

import { print, printWarnings, STDOUT } from "../base/output.ts";
import { GUARD_CONFIG } from "../check/config.ts";
import { displayFor } from "../report/display.ts";
import { readOverview } from "../status/overview.ts";
import { DEFAULT_SINCE } from "../status/period.ts";
import { startTime } from "./arguments.ts";
import {
  confirmEditsInOtherWorktrees,
  type Invocation,
  noteUnfinishedBatch,
  openProject,
  printJson,
  requireHistory,
} from "./command.ts";
import { statusJson } from "./status-json.ts";
import { statusLines } from "./status-screen.ts";

export async function status({ switches, values: { since } }: Invocation): Promise<number> {
  const period = { since: startTime(since ?? DEFAULT_SINCE), sinceFlag: since === undefined ? [] : ["--since", since] };
  const { view } = openProject();
  requireHistory(view);
  confirmEditsInOtherWorktrees(view);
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
