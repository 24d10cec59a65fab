// The steps of a shell command. A step is one thing that the command would do and that matters to the store: a call of
// store-cli, an edit of a file, a wipe, a `git add`, or something whose effect is unknown.

import type { FileEdit } from "../../agents/file-edit.ts";
import { type DiscardCommand, mentionsWipe, type Reach, UNKNOWN_REACH } from "../discard/command.ts";

/** Where and how surely a step runs. */
export interface Circumstances {
  /** The folder that the step runs in. It is undefined where that cannot be known, as after `cd "$1"`. */
  cwd: string | undefined;
  /** The step may not run, or may run more than once, as in a branch or a loop. */
  isConditional: boolean;
  /** Later steps may start before this one ends, as after `&`. */
  isConcurrent: boolean;
  /** The command turns audit mode on for this step, so that a block is only logged. */
  isAudit: boolean;
}

export interface CallStep extends Circumstances {
  type: "call";
  /** The arguments of store-cli, with UNKNOWN for each that cannot be known. */
  argv: string[];
  /** The index of the first word that may expand to any number of arguments, such as an unquoted `$ARGS`. */
  unknownCountFrom?: number;
  /** The shell text before the arguments, such as `node tools/store-cli.cjs`. A fix starts with the same text. */
  opening: string;
  /** The command itself sets FORGE_ALLOW_FORCE=1. */
  hasConsent?: boolean;
  /** Forge's MCP server makes the call. */
  isByServer?: true;
}

export interface EditStep extends Circumstances {
  type: "edit";
  /** Its paths are absolute. The file may be a pattern with `*` or `?`. */
  edit: FileEdit;
}

/** Something that the hook cannot follow, such as `npm test`. It may change any record. */
interface UnknownStep {
  type: "unknown";
  /** It may also change the schemas, the guard's config or Forge's tools. */
  changesRules: boolean;
  /** It is known to make no commit and no stash, so a later wipe would still lose the uncommitted changes. */
  savesNothing?: boolean;
}

/** A command that may throw files away, and so needs a snapshot. */
export interface RiskStep {
  type: "risk";
  reach: Reach;
  cwd: string | undefined;
}

/** A wipe that is understood well enough to be judged. It follows the risk step of the same command. */
export interface DiscardStep extends Circumstances {
  type: "discard";
  command: DiscardCommand;
}

/** `git add`, or the making of a branch or a tag. It changes no record, but it changes what a later wipe would lose. */
interface KeepingStep {
  type: "staging" | "branching";
}

/** `store-guard recover --worktree`, with which the fix for a worktree's removal starts. */
interface RecoveryStep {
  type: "recovery";
  /** The worktree's absolute path. */
  worktree: string;
}

export type ShellStep = CallStep | EditStep | RiskStep | DiscardStep | UnknownStep | KeepingStep | RecoveryStep;

/**
 * The files that the rules come from. Forge's own config is left out on purpose: Forge's workflows read it at the start
 * of many commands, and a change to it can move the store but leaves the schemas as they are.
 */
const RULE_FILES = /\.schema\.json|\.forge\/(schemas|guard|tools\/(?!store-cli))/;
/** The git commands that may replace any file, and so those files too. */
const GIT_REPLACING_FILES = /\bgit\b.*\b(checkout|switch|pull|merge|rebase|reset|restore|stash)\b/;
const LONGEST_SEARCHED = 2000;

/**
 * The step for a command or a path that cannot be followed. Its text is searched for signs that it changes the rules.
 */
export function unknownEffect(text: string = ""): UnknownStep {
  const start = text.slice(0, LONGEST_SEARCHED);
  return { type: "unknown", changesRules: RULE_FILES.test(start) || GIT_REPLACING_FILES.test(start) };
}

/** The risk in shell text that is not followed, such as a function's body. */
export function risksInUnread(text: string, cwd: string | undefined): RiskStep[] {
  return mentionsWipe(text) ? [{ type: "risk", reach: UNKNOWN_REACH, cwd }] : [];
}
