// What a shell command would do, in order, as far as the store is concerned.
import type { FileEdit } from "../../agents/file-edit.ts";
import type { DiscardCommand } from "../discard/command.ts";

export interface Circumstances {
  cwd: string | undefined;
  /** Something that cannot be foreseen decides whether, or after what, it runs. */
  isConditional: boolean;
  /** Later steps may start before it ends. */
  isConcurrent: boolean;
  isAudit: boolean;
}

export interface CallStep extends Circumstances {
  type: "call";
  /** With UNKNOWN for each argument that cannot be known. */
  argv: string[];
  /** From this index on, even the number of arguments is unknown. */
  openFrom?: number;
  /** The shell text before the arguments. */
  opening: string;
  /** The command itself sets FORGE_ALLOW_FORCE=1. */
  hasConsent?: boolean;
  /** Forge's MCP server makes the call. */
  isByServer?: true;
}

export interface EditStep extends Circumstances {
  type: "edit";
  /** With absolute paths. A name may be a pattern with * or ?. */
  edit: FileEdit;
}

/** Something that may change any record; with `changesRules`, the schemas or the config too. */
export interface UnknownStep {
  type: "unknown";
  changesRules: boolean;
  /** It neither commits nor stashes. */
  savesNothing?: boolean;
}

/** A git or rm command that may throw records away. */
export interface DiscardStep extends Circumstances {
  type: "discard";
  command: DiscardCommand;
}

export type ShellStep = CallStep | EditStep | DiscardStep | UnknownStep | { type: "staging" };

// Not Forge's config, which its own preamble reads: a change there moves the store, and leaves the schemas as they are.
const RULE_SOURCES =
  /\.schema\.json|\.forge\/(schemas|guard|tools\/(?!store-cli))|\bgit\b.*\b(checkout|switch|pull|merge|rebase|reset|restore|stash)\b/;

/** `text` is the command that cannot be followed. */
export function unknownEffect(text: string): UnknownStep {
  return { type: "unknown", changesRules: RULE_SOURCES.test(text.slice(0, 2000)) };
}
