// The rule `direct-edit`: an agent rewrites a stored record, and the hook cannot work out the new content to check it.
// That happens with a shell command such as `sed -i`, and with an edit whose old text is not in the file.

import { shellQuote } from "../../base/text/message.ts";
import { hasStatus } from "../../forge/entities.ts";
import { type Finding, subjectOf, type Target } from "../change.ts";

export function directEdit(target: Target): Finding[] {
  const { kind, id, before } = target;
  if (!before.record) return [];
  const name = shellQuote(String(id?.value));
  const hint = hasStatus(kind)
    ? `Use store-guard set ${kind} ${name} <field>=<value>, or for its status store-cli update-status ${kind} ${name} status <status>`
    : "Send the whole record through store-cli instead.";
  return [
    {
      reason: `this rewrites the file of ${subjectOf(target)} with content that cannot be worked out beforehand, and so not checked.`,
      hint,
    },
  ];
}
