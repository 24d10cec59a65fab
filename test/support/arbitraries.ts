// Random store-cli calls, valid and mutated. PROPERTY_SEED and PROPERTY_SCALE vary and lengthen a run.

import fc from "fast-check";
import { bug, event, feature, NOON, sprint, summary, TASK_LIFE, task } from "./records.ts";

/** fast-check's options for a property that runs this many times by default. */
export const runs = (count) => ({
  seed: Number(process.env.PROPERTY_SEED ?? 20_260_302),
  numRuns: count * Number(process.env.PROPERTY_SCALE ?? 1),
});

/** The summary files that the calls name. */
export const CALL_FILES = {
  "good.json": summary(),
  "bad.json": summary({ verdict: "LGTM" }),
  "work/T1/PLAN-SUMMARY.json": summary(),
};

const pick = fc.constantFrom;
/** A call whose words are either fixed strings or arbitraries. */
const line = (...parts) => fc.tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part)));
/** The JSON of a record from `make`, in which any of the given fields may have a random value. */
const json = (make, fields) => fc.record(fields, { requiredKeys: [] }).map((chosen) => JSON.stringify(make(chosen)));

const taskId = pick("T1", "T1", "T2", "007");
const eventId = pick("E1", "E2");
const taskStatus = pick("draft", "planned", "planned", ...TASK_LIFE, "plan-revision-required", "blocked", "abandoned");
const otherStatus = pick("triaged", "in-progress", "fixed", "escalated", "active", "completed", "shipped", "abandoned");

/** Text with characters that a shell, a terminal or a parser might act on. The guard must show it as plain text. */
export const awkwardText = fc
  .array(
    pick(
      ..."'\"\\\n\r\t\u001b\u009b\u202e\u2028$`;&|<>(){}[]#=~*-. /é😀aT1",
      "$(touch pwned)",
      "--force",
      "__proto__",
      "\nfix: x",
    ),
    { maxLength: 8 },
  )
  .map((pieces) => pieces.join(""));

const validCall = fc.oneof(
  { weight: 4, arbitrary: line("update-status", "task", taskId, "status", taskStatus) },
  {
    weight: 2,
    arbitrary: fc
      .tuple(pick(["bug", "B1"], ["sprint", "S1"], ["feature", "F1"]), otherStatus)
      .map(([record, to]) => ["update-status", ...record, "status", to]),
  },
  {
    weight: 4,
    arbitrary: line(
      "write",
      "task",
      json(task, { taskId, status: taskStatus, description: awkwardText, summaries: pick({}, { plan: summary() }) }),
    ),
  },
  line("write", "bug", json(bug, { status: otherStatus, reportedAt: pick(NOON, "2026-03-02") })),
  line("write", "sprint", json(sprint, { sprintId: pick("S1", "S2"), status: otherStatus })),
  line("write", "feature", json(feature, { status: otherStatus })),
  line("write", "event", json(event, { eventId, notes: awkwardText })),
  {
    weight: 2,
    arbitrary: line(
      "emit",
      "S1",
      json(event, { eventId, model: pick(undefined), type: pick("friction", "task-dispatch") }),
    ),
  },
  line("emit", "S1", '{"eventId":"E1","outputTokens":3}', "--sidecar"),
  line("set-summary", taskId, pick("plan", "approve"), pick("good.json", "bad.json", "")),
  line("set-bug-summary", "B1", "triage", "good.json"),
  line("delete", "task", taskId),
  line("record-usage", "S1", eventId, "--input-tokens", pick("7", "1,200")),
  line("merge-sidecar", "S1", eventId),
  line("resolve-event", "S1", eventId, "--status", pick("resolved", "done")),
  line(pick("purge-events", "progress-clear"), "S1"),
  line("progress", "S1", "dev", "forge", "done", awkwardText),
  line(
    "write-collation-state",
    JSON.stringify({ collatedAt: NOON, featureCount: 1, sprintCount: 1, taskCount: 1, bugCount: 0 }),
  ),
  line("read", "task", taskId),
);

const oddWord = fc.oneof(
  awkwardText,
  pick("t1", "T1 ", "T1.json", "..", ".", "../bugs/B1", "tasks", "in_progress", "title", "S2", ""),
);
const oddValue = fc.oneof(oddWord, pick(null, 7, -1, true, [], {}, "2026-02-30T10:00:00Z"));

// A mutation takes a call's words and a random number, which picks the word or field to change, and returns new words.

/** A mutation that replaces one field of the call's JSON with the entries that `change` returns for it. */
const inPayload = (change) => (argv, at) =>
  argv.map((word) => {
    if (!word.startsWith('{"') || !word.endsWith("}")) return word;
    const entries = Object.entries(JSON.parse(word));
    return JSON.stringify(
      Object.fromEntries(entries.toSpliced(at % entries.length, 1, ...change(entries[at % entries.length]))),
    );
  });

/** The index of one of the words after the verb. */
const argumentIndex = (argv, at) => 1 + (at % Math.max(1, argv.length - 1));

const mutation = fc.oneof(
  pick(
    inPayload(() => []),
    inPayload(([key, value]) => [[key.slice(0, -1), value]]),
  ),
  oddValue.map((value) => inPayload(([key]) => [[key, value]])),
  oddWord.map((word) => (argv, at) => argv.toSpliced(argumentIndex(argv, at), 1, word)),
  pick("--force", "--force", "--dry-run", "--dryrun", "--verbose", "--help", "--json", "surplus").chain((flag) =>
    pick(
      (argv) => [...argv, flag],
      (argv, at) => argv.toSpliced(argumentIndex(argv, at), 0, flag),
    ),
  ),
  pick(
    (argv, at) => argv.toSpliced(argumentIndex(argv, at), 1),
    (argv) => argv.map((word) => word.replace(/\}$/, ",} ")),
  ),
);

/** A call's words. About half of the calls are well formed, and the rest have one or two mutations. */
export const call = fc
  .tuple(validCall, fc.oneof(fc.constant([]), fc.array(fc.tuple(mutation, fc.nat(20)), { minLength: 1, maxLength: 2 })))
  .map(([argv, mutations]) => mutations.reduce((mutated, [mutate, at]) => mutate(mutated, at), argv));
