// The steps that stories are made of. A step is a function of the story's scene, and touches only that story's record.

import { shellLine } from "../../../src/base/text.ts";
import { summary, TASK_LIFE, words } from "../records.ts";

export const SUMMARY_FILES = {
  approved: summary(),
  revision: summary({ verdict: "revision" }),
  done: summary({ verdict: "n/a" }),
};

export const sh = (line) => (scene) => scene.sh(typeof line === "string" ? line : line(scene));

/** Makes one step of several, so that no other story's step comes between them. */
export const together =
  (...steps) =>
  (scene) => {
    for (const step of steps.flat(Infinity)) step(scene);
  };

const changingScene =
  (changeOf) =>
  (...steps) =>
    steps.flat(Infinity).map((step) => (scene) => step({ ...scene, ...changeOf(scene) }));

/** Steps are taken by the story's agent, in the main worktree, unless one of these says otherwise. */
export const byScript = changingScene(() => ({ session: undefined }));
export const byReviewer = changingScene(({ id }) => ({ session: `reviewer-${id}` }));
export const inWorktree = changingScene(({ id }) => ({ folder: `../worktree-${id}` }));
const inTeammatesClone = changingScene(({ id }) => ({ folder: `../teammate-${id}`, session: undefined }));

const moveCall = ({ entity, id }, status) => `update-status ${entity} ${id} status ${status}`;

/** Each of the words is a status to move to, or a summary to store, as `phase=verdict`. */
function callsFor(scene, list) {
  const verb = scene.entity === "bug" ? "set-bug-summary" : "set-summary";
  return words(list).map((word) =>
    word.includes("=") ? `${verb} ${scene.id} ${word.replace("=", " ")}` : moveCall(scene, word),
  );
}

export const calls = (list) => words(list).map((word) => sh((scene) => `store-cli ${callsFor(scene, word)[0]}`));

/** Does the same as `calls` in one batch, which is several times quicker. */
export const batched = (list) =>
  sh((scene) => `${shellLine(["printf", "%s\\n", ...callsFor(scene, list)])} | store-guard batch -`);

export const refusedMove = (status) => sh((scene) => `! store-cli ${moveCall(scene, status)}`);
export const force = (status) => sh((scene) => `FORGE_ALLOW_FORCE=1 store-cli ${moveCall(scene, status)} --force`);
export const deleteRecord = sh(({ entity, id }) => `store-cli delete ${entity} ${id}`);

/** Writes the record that the story began with, with these fields changed. */
export const writeRecord = (fields = {}) =>
  sh(({ entity, record }) => shellLine(["store-cli", "write", entity, JSON.stringify({ ...record, ...fields })]));

/** Changes these fields in the file itself, unseen by the guard. */
export const edit = (fields) => (scene) => scene.save({ ...scene.read(), ...fields });

/** Commits the record alone, past the hooks. There is nothing to do if a commit of everything has taken it already. */
export const commit = (message = "work") =>
  sh(({ file }) => {
    const commitIt = `test ! -e ${file} || git add ${file}; git commit -qnm '${message}' -- ${file}`;
    return `if [ -n "$(git status --porcelain -- ${file})" ]; then ${commitIt}; fi`;
  });

export const addWorktree = sh(({ id }) => `git worktree add -qb work-${id} ../worktree-${id}`);
export const addDetachedWorktree = sh(({ id }) => `git worktree add -q --detach ../worktree-${id}`);
export const mergeWorktree = sh(({ id }) => `git merge -q --no-verify --no-edit work-${id}`);
export const removeWorktree = sh(({ id }) => `git worktree remove --force ../worktree-${id}`);

const ARRIVALS = [
  "git merge -q --no-verify --no-edit FETCH_HEAD",
  "git merge -q --no-verify --no-edit --no-ff FETCH_HEAD",
  'git merge -q --squash FETCH_HEAD; git commit -qnm "$(git log --format=%B HEAD..FETCH_HEAD)"',
  "git cherry-pick HEAD..FETCH_HEAD",
];

/** A teammate who has no guard takes these steps in a clone, and the commits are then merged, squashed or picked. */
export const byTeammate = (...steps) => [
  sh(({ id }) => `git clone -q -c user.name=teammate -c user.email=teammate@example.com . ../teammate-${id}`),
  inTeammatesClone(steps),
  byScript(sh(({ id, choose }) => `git fetch -q ../teammate-${id} main:refs/remotes/${id}/main; ${choose(ARRIVALS)}`)),
];

export const PLANNING = "planned plan=done plan-approved review_plan=approved";
export const IMPLEMENTATION = "implementing implemented implementation=done";
export const REVIEWS = "review-approved code_review=approved validation=approved approved approve=approved committed";
export const WHOLE_TASK = `${PLANNING} ${IMPLEMENTATION} ${REVIEWS}`;
export const WHOLE_BUG = "triage=done triaged in-progress review_plan=approved code_review=approved fixed";
export const EVERY_MOVE = TASK_LIFE.join(" ");

export const APPROVALS = { review_plan: summary(), code_review: summary() };
export const FINISHED = { status: "committed", summaries: APPROVALS };
