// What the tests of status have in common. Each takes a project that has `sh`.

import { expect } from "vitest";
import { hoursAgo } from "./weekend.ts";

export const AS_AGENT = { env: { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "agent" } };
export const daysLater = (days) => ({ env: hoursAgo(-24 * days) });

/** Runs a line of shell, expects it to succeed, and returns what it printed. */
export function succeed(project, line, options) {
  const result = project.sh(line, options);
  expect(result.code, `${line}\n${result.stdout}${result.stderr}`).toBe(0);
  return result;
}

export function needsOf(project, options) {
  const { stdout, stderr } = succeed(project, "store-guard status --json", options);
  const { needs, warnings } = JSON.parse(stdout);
  expect([stderr, warnings]).toEqual(["", []]);
  return needs;
}

export const filesOf = (needs) => [...new Set(needs.flatMap(({ files }) => files))].sort();

/** Runs the check of CI in a new clone, which has neither the history nor the reflog. */
export const ciSince = (ref) => `rm -rf ../ci; git clone -q . ../ci; cd ../ci; store-guard scan --since ${ref}`;
