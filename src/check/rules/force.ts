// The rule `force`: --force overrides a rule on a `write` without an operator's consent. Forge itself asks for that
// consent only on update-status.

import { listed } from "../../base/text/message.ts";
import type { Call } from "../call.ts";
import type { Finding } from "../change.ts";
import { consentName, needsConsentToForce } from "../operator-advice.ts";
import type { ProjectView } from "../project-view.ts";

export function force(
  call: Call,
  overridden: readonly { rule: string; reason: string }[],
  view: ProjectView,
): Finding[] {
  if (overridden.length === 0 || !call.argv.includes("--force")) return [];
  if (call.hasConsent || needsConsentToForce(call.name)) return [];
  const rules = listed([...new Set(overridden.map(({ rule }) => rule))]);
  const reason = `--force overrides ${rules} without ${consentName(view.sources)}: ${overridden[0]?.reason}`;
  return [{ reason, fixCall: () => call.argv.filter((word) => word !== "--force") }];
}
