// One worktree of a scenario. It runs commands, and adds each to a script that a failing test prints, so that a person
// can repeat the scenario by hand.

import fs from "node:fs";
import path from "node:path";
import { inSession } from "../history.ts";
import { PAYLOADS, toolPayload } from "../hook.ts";
import { run } from "../processes.ts";

export const STORE = ".forge/store";

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
export const shellLine = (words) => words.map(quoted).join(" ");

/** The item that a random number picks. It is undefined if there are no items. */
export const chosen = (items, pick) => items[pick % items.length];

export class Checkout {
  /** The worktrees of one scenario share `shared`, which has its script, its settings, and whether an agent is at work. */
  constructor(root, shared) {
    this.root = root;
    this.shared = shared;
  }

  /** A name that the scenario has not used yet. */
  newName(prefix) {
    this.shared.names += 1;
    return `${prefix}${this.shared.names}`;
  }

  /** Adds a line to the script, after a `cd` if the previous line ran in another worktree. */
  note(line) {
    if (this.shared.folder !== this.root) this.shared.script.push(`cd ../${path.basename(this.root)}`);
    this.shared.folder = this.root;
    this.shared.script.push(line);
  }

  /** Whether the hook allows an agent's use of a tool. */
  hookAllows(use) {
    const input = JSON.stringify(toolPayload("claude", use, this.root));
    const { code, stderr } = run(["store-guard", "hook"], { cwd: this.root, input });
    if (code !== 0 && code !== 2) throw new Error(`The hook failed: ${stderr}`);
    return code === 0;
  }

  /** An agent's command passes through the hook. If the hook denies it, the agent's user runs it. */
  sh(line) {
    const remarks = [];
    let options = {};
    if (this.shared.isAgentAtWork) {
      const isAllowed = this.hookAllows(["Bash", { command: line }]);
      remarks.push(isAllowed ? "the hook allowed it" : "the hook denied it, and the user ran it");
      if (isAllowed) options = inSession(PAYLOADS.claude().session_id);
    }
    const { code, stderr } = run(["sh", "-c", line], { cwd: this.root, ...options });
    if (code !== 0) remarks.push(`exit ${code}`);
    this.note(remarks.length > 0 ? `${line}  # ${remarks.join("; ")}` : line);
    return { isDone: code === 0, stderr };
  }

  /** As sh, but throws if the command fails, because the later steps depend on it. */
  mustRun(line) {
    const { isDone, stderr } = this.sh(line);
    if (!isDone) throw new Error(`"${line}" failed: ${stderr}`);
  }

  /** The lines that git prints for a question. It changes nothing, so it is left out of the script. */
  askGit(question) {
    const { stdout } = run(["git", "--no-optional-locks", ...question.split(" ")], { cwd: this.root });
    return stdout.split("\n").filter(Boolean);
  }

  isClean() {
    return this.askGit("status --porcelain").length === 0;
  }

  /** Returns whether there was anything to commit. */
  commitAll() {
    if (this.isClean()) return false;
    this.mustRun(`git add -A && git commit --allow-empty -qm ${this.newName("c")}`);
    return true;
  }

  /** The hook runs before an edit, so only the agent's next command can show it that the last edit was made. */
  showLastEditToHook() {
    if (this.shared.isAgentAtWork) this.sh("git status --short");
  }

  /** Each file of the store by its name: a record as its value, and a progress log as its lines. */
  readStore() {
    const folder = path.join(this.root, STORE);
    const names = fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true }).sort() : [];
    const files = names.filter((name) => !name.startsWith(".guard") && fs.statSync(`${folder}/${name}`).isFile());
    const contentOf = (name) => {
      const text = fs.readFileSync(`${folder}/${name}`, "utf8");
      return name.endsWith(".json") ? JSON.parse(text) : text.split(/(?<=\n)/);
    };
    return Object.fromEntries(files.map((name) => [name, contentOf(name)]));
  }
}
