// Judges a file by its content before and after, whether an edit, a script or a commit changed it.
import { type Payload, readPayloadBytes } from "../base/json/payload.ts";
import { objectFrom } from "../base/json/value.ts";
import { utf8Text } from "../base/paths.ts";
import { showName } from "../base/text/message.ts";
import { bugDefaults } from "../forge/defaults.ts";
import { type Place, placeOf } from "../forge/entities.ts";
import { hasConflictMarkers, type Stored } from "../store/source.ts";
import { type Change, targetAt } from "./change.ts";
import type { RuleName } from "./config.ts";
import { type Judgement, judgeChange } from "./judge.ts";
import type { ProjectView } from "./project-view.ts";
import type { Finding } from "./rules/rule.ts";

/** Reads a stored file as the real tool does. The limits on a call's payload, such as its size, do not apply. */
export function readRecordFile(bytes: Buffer): Payload & Pick<Finding, "code"> {
  // Forge's workflows write a bug's dates without a time, so they are completed here as store-cli would complete them.
  const record = objectFrom(utf8Text(bytes));
  if (record) return { record };
  const text = bytes.toString();
  if (text.trim() === "") return { problem: "is empty." };
  if (hasConflictMarkers(text)) return { problem: "holds merge conflict markers.", code: "conflict-markers" };
  return { problem: readPayloadBytes(bytes).problem ?? "is not JSON." };
}

export interface FileJudging {
  /** The rules to apply. By default, all of them are. */
  rules?: readonly RuleName[];
  /** The two contents may lie several changes apart, so a status may have moved several steps. */
  spansSeveralWrites?: boolean;
  /** An operator has consented, which overrides the rules that --force overrides. */
  isForced?: boolean;
}

/** The change that replaces the file's content with `after`, or that removes the file. */
function changeOfFile(file: string, place: Place, before: Stored, after: Buffer | undefined): Change {
  const target = targetAt(file, place, before);
  if (!after) return { ...target, action: "remove" };
  const payload = readRecordFile(after);
  // Forge's workflows write a bug's dates without a time.
  const record =
    place.kind === "bug" && payload.record ? { ...payload.record, ...bugDefaults(payload.record) } : payload.record;
  return {
    ...target,
    action: "replace",
    after: record,
    input: { name: `${showName(file)}, so changed,`, payload },
    isDirect: true,
  };
}

/** `after` is undefined if the file is removed. Progress logs and files that are not records have no findings. */
export function judgeFileChange(
  file: string,
  before: Stored,
  after: Buffer | undefined,
  view: ProjectView,
  { rules, spansSeveralWrites, isForced }: FileJudging = {},
): Judgement {
  const place = placeOf(file);
  if (!place || place.kind === "progress-entry") return { blocks: [], warnings: [], overridden: [] };
  return judgeChange({ ...changeOfFile(file, place, before, after), spansSeveralWrites }, view, rules, { isForced });
}
