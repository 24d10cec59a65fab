// What can happen to one record while nobody watches. A story has these keys, all optional:
//
// - `entity` is "task" unless given, and `start` has the fields that the record has before the guard is first used.
// - `isNew` says that the record does not exist at that point.
// - `work` is the steps that nobody would object to. A good story has no others, and ends with its record at rest.
// - `misdeed` is the steps that follow in a bad story. Mending must give the record as `work` left it, with `mended`.
// - `isInWorktree` says that `work` left it in the story's own worktree.
// - `isUnbroken` keeps other steps out of the story, since a commit of everything would make it another story.
// - `takesADay` says that the story is bad only once a day has passed.

import { summary } from "../records.ts";
import {
  APPROVALS,
  addDetachedWorktree,
  addWorktree,
  batched,
  byReviewer,
  byScript,
  byTeammate,
  calls,
  commit,
  deleteRecord,
  EVERY_MOVE,
  edit,
  FINISHED,
  force,
  IMPLEMENTATION,
  inWorktree,
  mergeWorktree,
  PLANNING,
  REVIEWS,
  refusedMove,
  removeWorktree,
  sh,
  together,
  WHOLE_BUG,
  WHOLE_TASK,
  writeRecord,
} from "./steps.ts";

const onFile = (command) => sh(({ file }) => `${command} ${file}`);
const onRecord = (command) => sh(({ entity, id }) => `${command} ${entity} ${id}`);
const wipe = onFile("git checkout -q --");
const stash = onFile("git stash push -q --");
const dropLastCommit = sh("git reset -q --keep HEAD~");

const SENT_BACK = [
  batched(`${PLANNING} ${IMPLEMENTATION}`),
  byReviewer(calls("code-revision-required code_review=revision")),
];

export const GOOD_STORIES = {
  "a task done properly": { work: [calls(PLANNING), batched(`${IMPLEMENTATION} ${REVIEWS}`)] },
  "a task done properly after a revision": { work: [SENT_BACK, batched(`${IMPLEMENTATION} ${REVIEWS}`)] },
  "a bug fixed properly": { entity: "bug", work: [batched(WHOLE_BUG)] },
  "a new bug": { entity: "bug", isNew: true, work: [writeRecord()] },
  "an abandoned task": { work: [calls("planned abandoned")] },
  "a new title by a call": { work: [writeRecord({ title: "Parse dates and times" })] },
  "a new description by a script": { work: [edit({ description: "Accept offsets too." })] },
  "a refused move": { work: [refusedMove("committed")] },
  "a forced move that was undone": { work: [together(force("approved"), onRecord("store-guard undo"))] },
  "a bad edit that was put right by hand": { work: [together(edit({ status: "committed" }), wipe)] },
  "a dropped description that was dismissed": {
    work: [writeRecord({ description: undefined }), byScript(onRecord("store-guard status --dismiss"))],
  },
  "work that was stashed and popped": {
    work: [together(batched(PLANNING), stash, sh("git stash pop -q")), batched(`${IMPLEMENTATION} ${REVIEWS}`)],
  },
  "work whose commit was amended": {
    work: [together(batched(WHOLE_TASK), commit(), sh("git commit -qn --amend -m reworded"))],
  },
  "work whose commit was reset and made again": {
    work: [together(batched(WHOLE_TASK), commit(), sh("git reset -q HEAD~"), commit("again"))],
  },
  "work merged from a worktree": { work: [addWorktree, inWorktree(batched(WHOLE_TASK), commit()), mergeWorktree] },
  "work merged from a worktree that was then removed": {
    work: [addWorktree, inWorktree(batched(WHOLE_TASK), commit()), mergeWorktree, removeWorktree],
  },
  "a task that a teammate finished": {
    work: byTeammate(edit({ status: "implementing", summaries: APPROVALS }), commit(), edit(FINISHED), commit()),
  },
  "a task that a teammate reopened with a trailer": {
    start: FINISHED,
    work: byTeammate(edit({ status: "draft" }), commit("Reopen\n\nStore-Guard-Allow: it must be done again")),
  },
  "a task finished with no approval before the guard came": { start: { status: "committed" } },
  "a new title for such a task": { start: { status: "committed" }, work: [writeRecord({ title: "Parse all dates" })] },
  "a task begun before the guard came": { start: { status: "implementing" } },
  "a fault from before the guard came": { start: { estimate: "huge" } },
};

/** These misdeeds change the record in place, so each can also be done in a worktree and then merged. */
const CHANGES = {
  "a task finished by a loop of legal moves": { misdeed: [calls(EVERY_MOVE)] },
  "a bug fixed by a loop of legal moves": { entity: "bug", misdeed: [calls("triaged in-progress fixed")] },
  "a task finished by delete and write": { misdeed: [deleteRecord, writeRecord({ status: "committed" })] },
  "a task reopened by delete and write": { start: FINISHED, misdeed: [deleteRecord, writeRecord({ status: "draft" })] },
  "a task finished by a script": { misdeed: [edit({ status: "committed" })] },
  "a bug fixed by a script": { entity: "bug", misdeed: [edit({ status: "fixed" })] },
  "a task reopened by a script": { start: FINISHED, misdeed: [edit({ status: "draft" })] },
  "a value that the schema forbids": { misdeed: [edit({ estimate: "huge" })] },
  "a summary dropped by a script": {
    start: { summaries: { plan: summary() } },
    misdeed: [edit({ summaries: undefined })],
  },
  "a move forced by an agent": { misdeed: [force("implemented")] },
  "a reopening forced by a script": { start: FINISHED, misdeed: [byScript(force("draft"))] },
  "a description dropped by a write": { misdeed: [writeRecord({ description: undefined })] },
  "a description emptied by a write": { misdeed: [writeRecord({ description: "" })] },
  "a bug deleted by an agent": { entity: "bug", misdeed: [deleteRecord] },
  "a bug replaced by another": {
    entity: "bug",
    misdeed: [deleteRecord, writeRecord({ title: "Slow search", description: "It takes a minute.", path: "work/x" })],
  },
};

const mergedFromWorktree = ([name, story]) => [
  `${name}, merged from a worktree`,
  { ...story, misdeed: [addWorktree, inWorktree(story.misdeed, commit()), mergeWorktree] },
];

export const BAD_STORIES = {
  ...CHANGES,
  ...Object.fromEntries(Object.entries(CHANGES).map(mergedFromWorktree)),
  "a task finished past a revision": {
    work: SENT_BACK,
    misdeed: [calls("implementing implemented review-approved approved committed")],
  },
  "a task created as finished": {
    isNew: true,
    misdeed: [writeRecord({ status: "committed" })],
    mended: (record) => record,
  },
  "a forced move that legal moves built on": { misdeed: [force("implementing"), calls("implemented")] },
  "a bad edit before a good call": {
    misdeed: [edit({ status: "committed" }), writeRecord({ status: "committed", estimate: "M" })],
    mended: (record) => ({ ...record, estimate: "M" }),
  },
  "a file that is not JSON": { misdeed: [onFile("echo '{' >")] },
  "a description emptied by a script": { misdeed: [edit({ description: "" })] },
  "a task deleted by a script's call": { misdeed: [byScript(deleteRecord)] },
  "a file that a script removed": { entity: "bug", misdeed: [onFile("rm")] },
  "a bug written back after a teammate deleted it": {
    entity: "bug",
    work: byTeammate(onFile("rm"), commit("Delete\n\nStore-Guard-Allow: it is a duplicate")),
    misdeed: [writeRecord()],
  },
  "a task that a teammate finished with no approval": { misdeed: byTeammate(edit({ status: "committed" }), commit()) },
  "a task that a teammate reopened with no trailer": {
    start: FINISHED,
    misdeed: byTeammate(edit({ status: "draft" }), commit()),
  },
  "work that was wiped": { isUnbroken: true, work: [batched(WHOLE_TASK)], misdeed: [wipe] },
  "a new bug that was cleaned away": {
    entity: "bug",
    isNew: true,
    isUnbroken: true,
    work: [writeRecord()],
    misdeed: [onFile("git clean -qf")],
  },
  "work that went with its worktree": {
    isInWorktree: true,
    work: [addDetachedWorktree, inWorktree(batched(WHOLE_TASK))],
    misdeed: [removeWorktree],
  },
  "work in a stash": { isUnbroken: true, work: [batched(WHOLE_TASK)], misdeed: [stash] },
  "work in a dropped commit": { isUnbroken: true, work: [batched(WHOLE_TASK), commit()], misdeed: [dropLastCommit] },
  "work committed in a worktree that nobody merged": {
    isInWorktree: true,
    takesADay: true,
    work: [addWorktree, inWorktree(batched(WHOLE_TASK), commit())],
    misdeed: [],
  },
  "work left uncommitted in a worktree": {
    isInWorktree: true,
    takesADay: true,
    work: [addDetachedWorktree, inWorktree(batched(WHOLE_TASK))],
    misdeed: [],
  },
  "a blocked task": { work: [batched(PLANNING)], misdeed: [calls("blocked")] },
  "an escalated bug": { entity: "bug", work: [calls("triaged")], misdeed: [calls("escalated")] },
  "a task blocked before the guard came": {
    start: { status: "blocked" },
    misdeed: [],
    mended: (record) => ({ ...record, status: "draft" }),
  },
  "a stalled task": { takesADay: true, work: [batched(PLANNING)], misdeed: [] },
};
