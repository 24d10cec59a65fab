// Plants stories in one store, each in a record of its own, with their steps shuffled together.

import fc from "fast-check";
import { teamProject } from "../git.ts";
import { bug, inStore, sprint, task } from "../records.ts";
import { commit, SUMMARY_FILES, together } from "./steps.ts";
import { BAD_STORIES, GOOD_STORIES } from "./stories.ts";

export const STORIES = { ...GOOD_STORIES, ...BAD_STORIES };

/** The guard must begin to watch at any of these. */
const FIRST_USES = [
  "store-guard status",
  "! store-cli update-status sprint S1 status planning",
  "store-guard set sprint S1 title=Watched",
];

/** What people do in a repository besides. None of it changes a record. */
const ROUTINE = [
  "git add -A; git commit -qn --allow-empty -m everything",
  "git commit -qn --allow-empty -m code",
  'if [ -n "$(git status --porcelain)" ]; then git stash -qu; git stash pop -q; fi',
  "git switch -qC aside; git switch -q main",
  "store-guard status",
];

const PUBLISH = `git add -A; git commit -qn --allow-empty -m setup; git tag first
  git init -q --bare ../remote; git remote add origin ../remote; git push -q --no-verify origin main`;

/** Returns a function that chooses one of a list's items, in a way that the seed decides. */
export function chooser(seed) {
  const numbers = fc.sample(fc.nat(), { seed, numRuns: 5000, unbiased: true });
  return (items) => items[numbers.pop() % items.length];
}

function plotOf(name, index) {
  const story = STORIES[name];
  const { entity = "task" } = story;
  const id = `${entity === "bug" ? "B" : "T"}${index + 2}`;
  const fields = { [`${entity}Id`]: id, path: `work/${id}`, description: `What ${id} is about.`, ...story.start };
  const record = entity === "bug" ? bug(fields) : task(fields);
  return { ...story, name, entity, id, record, inStore: `${entity}s/${id}.json`, isBad: name in BAD_STORIES };
}

function projectFor(plots) {
  const stored = plots.filter(({ isNew }) => !isNew);
  const taskIds = ["T1", ...plots.filter(({ entity }) => entity === "task").map(({ id }) => id)];
  return teamProject({
    ...SUMMARY_FILES,
    ".gitignore": ".forge/logs/\n",
    ...inStore({ "sprints/S1": sprint({ taskIds }) }),
    ...Object.fromEntries(stored.map((plot) => [`.forge/store/${plot.inStore}`, plot.record])),
  });
}

/** A scene is what a step works with. Steps copy it with another `folder` or `session`, so its methods use `this`. */
function sceneOf(project, script, choose, { entity, id, record, inStore: name }) {
  return {
    entity,
    id,
    record,
    choose,
    file: `.forge/store/${name}`,
    folder: ".",
    session: id && `agent-${id}`,
    sh(line) {
      script.push(`[${this.session ?? "no agent"} in ${this.folder}] ${line}`);
      const env = this.session ? { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: this.session } : {};
      const { code, stdout, stderr } = project.sh(line, { cwd: this.folder, env });
      if (code !== 0) throw new Error(`${script.join("\n")}\n\nThe last step failed:\n${stdout}${stderr}`);
    },
    read() {
      const path = `${this.folder}/${this.file}`;
      return project.has(path) ? JSON.parse(project.text(path)) : undefined;
    },
    save(content) {
      script.push(`[a script in ${this.folder}] saves ${this.file} as ${JSON.stringify(content)}`);
      project.put({ [`${this.folder}/${this.file}`]: content });
    },
  };
}

/** The plot's steps. One of them notes in `plot.expected` what the record must be in the end. */
function stepsOf(plot, choose) {
  const { work = [], misdeed = [], mended, isInWorktree, isUnbroken, id } = plot;
  const noteExpected = (scene) => {
    const record = { ...scene, folder: isInWorktree ? `../worktree-${id}` : "." }.read();
    plot.expected = mended ? mended(record ?? plot.record) : record;
  };
  const steps = [work, noteExpected, misdeed, choose([[], commit()])].flat(Infinity);
  return isUnbroken ? [together(steps)] : steps;
}

/** Plays the stories with these names. `script` tells what was done, for a test that fails. */
export function plant(names, choose) {
  const plots = names.map(plotOf);
  const project = projectFor(plots);
  const script = plots.map(({ id, name }) => `# ${id}: ${name}`);
  const office = sceneOf(project, script, choose, {});
  office.sh(PUBLISH);
  office.sh(choose(FIRST_USES));

  let unfinished = plots.map((plot) => ({
    scene: sceneOf(project, script, choose, plot),
    steps: stepsOf(plot, choose),
  }));
  const routine = [...ROUTINE, ...Array(ROUTINE.length * 11)];
  while (unfinished.length > 0) {
    const { scene, steps } = choose(unfinished);
    steps.shift()(scene);
    const aside = choose(routine);
    if (aside) office.sh(aside);
    unfinished = unfinished.filter((story) => story.steps.length > 0);
  }
  return { project, plots, script };
}
