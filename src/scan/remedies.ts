// Says how to mend what a scan finds. A command is offered only where it lands.

import path from "node:path";
import { isFailure } from "../base/failure.ts";
import { type Patch, patched } from "../base/json/patch.ts";
import { isFile, isInside } from "../base/paths.ts";
import { hasControls, quote } from "../base/text/escape.ts";
import { listed } from "../base/text/phrases.ts";
import { shellLine } from "../base/text/shell-quote.ts";
import { type Change, targetAt, UNKNOWN } from "../check/change.ts";
import { FORCEABLE_RULES, identityOf, isBlocked, judgeChange, type Problem } from "../check/judge.ts";
import type { ProjectView } from "../check/project-view.ts";
import type { FindingCode, Remedy } from "../check/rules/rule.ts";
import { ALLOW_TRAILER, TRAILER_OPTION } from "../check/way-out.ts";
import { COLLATION_FILE, EVENTS_FOLDER, isTracked, type Place, placeOf } from "../forge/entities.ts";
import { CONSENT } from "../forge/force.ts";
import type { Project } from "../forge/project.ts";
import { findProjectScript } from "../forge/real-tool.ts";
import { patchWords, setTarget } from "../report/as-set.ts";
import { causeOf } from "../report/causes.ts";
import { MISSING, NOT_KNOWN } from "../store/source.ts";
import { planUndo } from "../undo/plan.ts";
import type { Allowance, Refusal } from "./consent.ts";
import { inspect } from "./inspect.ts";
import type { Problems } from "./steps.ts";

export interface ScanFinding {
  /** Relative to the project's root. */
  file: string;
  level: "fault" | "warning";
  rule: string;
  reason: string;
  remedy: string;
  /** The rest is left out of the JSON. This is equal for findings with one cause. */
  cause: string;
  /** The change that `remedy` makes, where that is a `set`. */
  change?: Remedy;
  problem: Problem;
  /** A trailer or a revert let it through. */
  isAllowed?: boolean;
}

export interface Scanned {
  records: number;
  findings: ScanFinding[];
}

/** Starts every remedy that ends with a command to run in the project. */
const MEND_IT = "Mend it with: ";
const MOST_ALLOWANCES = 3;
/** Each offer of an undo reads the history. */
const MOST_UNDOS_TRIED = 50;
const undosTried = new WeakMap<Project, number>();

const EDITOR_ADVICE: Partial<Record<FindingCode, string>> = {
  "conflict-markers": ": keep what each side changed, such as both sides' ids in a list, and drop the markers",
  "repeated-key": ": make the two one, keeping what each holds",
  "wrong-id": ": if it is a copy or a backup, move it out of the store. Otherwise make its name and its id the same",
  "bad-name": ": rename it, and the id inside",
  "case-twin": ": rename one of the two, and the id inside",
  misfiled: ": move it into its sprint's folder, or out of the store if it is archived",
  "unlisted-task": ": decide which sprint the task is in, name that one in its sprintId, and list it in no other",
};

function undoCommand(file: string, view: ProjectView): string[] | undefined {
  const [place, tried] = [placeOf(file), undosTried.get(view.project) ?? 0];
  undosTried.set(view.project, tried + 1);
  if (!place?.id || place.id.startsWith("-") || tried >= MOST_UNDOS_TRIED) return undefined;
  const entity = isTracked(place.kind) ? place.kind : "event";
  try {
    const { isRefused, changes } = planUndo(view.reread(), { type: "record", entity, id: place.id }, false);
    const restored = isRefused ? undefined : changes.find((change) => change.file === file)?.after;
    return restored && !isBlocked(inspect(file, place, restored, view))
      ? ["store-guard", "undo", entity, place.id]
      : undefined;
  } catch (error) {
    if (isFailure(error)) return undefined;
    throw error;
  }
}

/** Forge's own tool for events from before it recorded their provider. */
function backfillCommand({ code, path: field }: Problem, file: string, { project }: ProjectView): string[] | undefined {
  const script =
    code === "missing-field" &&
    field?.join() === "provider" &&
    placeOf(file)?.kind === "event" &&
    findProjectScript(project, process.env);
  const tool = script && `${path.dirname(script.file)}/backfill-provider.cjs`;
  const near = (place: string): string => (isInside(place, project.cwd) ? path.relative(project.cwd, place) : place);
  return tool && isFile(tool) ? ["node", near(tool), "--root", near(`${project.store}/${EVENTS_FOLDER}`)] : undefined;
}

/** A guessed name or value may break the schema in another way. Then the field goes, or a person gives its value. */
function checkedRemedy(
  { rule, code, remedy }: Problem,
  known: ReadonlySet<string>,
  view: ProjectView,
): Remedy | undefined {
  const { record, flaw } = remedy ? view.store.read(remedy.file) : MISSING;
  if (!remedy || !record || flaw) return undefined;
  const { file, patch } = remedy;
  const bringsFault = (tried: Patch): boolean => {
    const change: Change = {
      ...targetAt(file, placeOf(file) as Place, NOT_KNOWN),
      action: "inspect",
      after: patched(record, tried),
    };
    return judgeChange(change, view, ["schema", "record-id"]).blocks.some((problem) => !known.has(identityOf(problem)));
  };
  if (rule === "reference" || patch.some(({ value }) => value === UNKNOWN) || !bringsFault(patch)) return remedy;
  return {
    file,
    patch: code === "unknown-field" ? patch.slice(-1) : patch.map(({ path }) => ({ path, value: UNKNOWN })),
  };
}

function setCommand({ file, patch }: Remedy): string[] | undefined {
  const [target, words] = [setTarget(file), patchWords(patch)];
  return target && words && ["store-guard", "set", ...target, ...words];
}

/** What was decided on a record's illegal step. It has neither where the step passes without a commit's consent. */
interface StepDecision {
  refusal?: Refusal;
  allowances?: readonly Allowance[];
}

function allowanceText({ consent, commit }: Allowance): string {
  const name = commit === undefined ? "this commit" : `commit ${commit.slice(0, 12)}`;
  if (consent.by === "revert") return `${name}, which is a revert`;
  return `the ${ALLOW_TRAILER} trailer for ${name} (${listed(consent.reasons.map(quote), MOST_ALLOWANCES)})`;
}

/** For a reset status or a lost summary. */
function stepRemedy(
  { rule }: Problem,
  { refusal, allowances }: StepDecision,
  view: ProjectView,
): Pick<ScanFinding, "remedy" | "isAllowed"> {
  if (view.levels[rule] !== "block") return { remedy: "This project only warns of it, so it needs no consent." };
  if (!allowances) return { remedy: consentRemedy(refusal) };
  return { remedy: `Allowed by ${listed(allowances.map(allowanceText), MOST_ALLOWANCES)}.`, isAllowed: true };
}

/** Says how to give consent. Without a refusal, the finding is only a warning. */
function consentRemedy(refusal: Refusal | undefined): string {
  if (!refusal)
    return `In CI it passes where its commit is a revert, is a merge that settles a conflict, or is made with: git commit ${TRAILER_OPTION}`;
  if (refusal.madeIn === "index")
    return `If it is meant, as in an --amend, commit it with: ${CONSENT} git commit ${TRAILER_OPTION}`;
  if (refusal.madeIn === "head")
    return `If it is meant, add the trailer to the newest commit, which made it. To do so, run: ${CONSENT} git commit --amend --only --no-edit ${TRAILER_OPTION}`;
  const ids = refusal.commits.map((id) => id.slice(0, 12));
  const messages = ["Allow an earlier change to the store", ...ids.map((id) => `${ALLOW_TRAILER}: ${id} <reason>`)];
  const command = ["git", "commit", "--allow-empty", "--only", ...messages.flatMap((message) => ["-m", message])];
  return `It was made in ${listed(ids)}. If it is meant, then on that branch run: ${shellLine(command)}`;
}

/** Makes a remedy's command run in the given folder, wherever it is typed. */
export function remedyIn(folder: string | undefined, remedy: string): string {
  if (folder === undefined || !remedy.startsWith(MEND_IT)) return remedy;
  return `${MEND_IT}(${shellLine(["cd", folder])} && ${remedy.slice(MEND_IT.length)})`;
}

function remedyFor(
  problem: Problem,
  file: string,
  change: Remedy | undefined,
  view: ProjectView,
): Pick<ScanFinding, "remedy" | "change"> {
  const { rule, code } = problem;
  if ((code === "outdated-schema" || rule === "gate") && problem.hint) return { remedy: problem.hint };
  if (rule === "dropped-fields") return { remedy: "If that is a slip, the file needs an editor." };
  if (file === COLLATION_FILE) return { remedy: "The file needs an editor, until Forge's collate.cjs writes it anew." };
  const byForge = backfillCommand(problem, file, view);
  const command =
    byForge ?? (change && setCommand(change)) ?? (code === "unreadable" ? undoCommand(file, view) : undefined);
  if (command && !hasControls(shellLine(command)))
    return { remedy: MEND_IT + shellLine(command), change: byForge ? undefined : change };
  return { remedy: `The file needs an editor${EDITOR_ADVICE[code ?? "unreadable"] ?? ""}.` };
}

/** `file` is relative to the store. */
export function findingsOf(
  { blocks, warnings }: Problems,
  file: string,
  view: ProjectView,
  decision: StepDecision = {},
): ScanFinding[] {
  const problems = blocks.concat(warnings);
  if (problems.length === 0) return [];
  const known = new Set(blocks.map(identityOf));
  // Writing the record back would drop one of the two values.
  const hasRepeatedKey = problems.some(({ code }) => code === "repeated-key");
  const name = path.relative(view.project.base, `${view.project.store}/${file}`);
  return problems.map((problem, at) => {
    const { rule, reason } = problem;
    const isFault = at < blocks.length;
    const change = hasRepeatedKey ? undefined : checkedRemedy(problem, known, view);
    const isBlockingGate = rule === "gate" && (isFault || (view.levels.gate === "block" && !!decision.allowances));
    const cause = causeOf(placeOf(file)?.kind, problem);
    return {
      file: name,
      level: isFault ? "fault" : "warning",
      rule,
      reason,
      cause,
      problem,
      ...(FORCEABLE_RULES.includes(rule) || isBlockingGate
        ? stepRemedy(problem, decision, view)
        : remedyFor(problem, file, change, view)),
    };
  });
}
