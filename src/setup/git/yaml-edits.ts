// The guard's checks in the YAML configs of lefthook and of the pre-commit framework. Comments are kept.

import childProcess from "node:child_process";
import { type Document, isMap, isSeq, parseDocument } from "yaml";
import { isSameValue, stringAt, valueAt } from "../../base/json/value.ts";
import { readTextIfFile } from "../../base/text/decode.ts";
import type { TextEdit } from "../text-edits.ts";
import { CHECK_HOOKS, checkCommand } from "./hook-files.ts";

const NAME = "store-guard";

function edited(text: string, change: (document: Document) => void): string {
  const document: Document = parseDocument(text.replaceAll("\r\n", "\n"));
  if (document.errors[0]) throw new SyntaxError(document.errors[0].message);
  const before = document.toJS();
  change(document);
  if (isSameValue(before, document.toJS())) return text;
  if (isMap(document.contents) && document.contents.items.length === 0)
    return text.match(/^#.*\r?\n/gm)?.join("") ?? "";
  const layout = { indent: /^[^#\s].*:\s*\n( +)\w/m.exec(text)?.[1]?.length ?? 2, indentSeq: !/^- /m.test(text) };
  const result = document.toString({ ...layout, lineWidth: 0, flowCollectionPadding: /[[{] /.test(text) });
  return text.includes("\r\n") ? result.replaceAll("\n", "\r\n") : result;
}

/** As setIn, but a key without a value counts as an empty map. */
function setAt(document: Document, keys: readonly string[], value: unknown): void {
  const depth = keys.findIndex((_, at) => !isMap(document.getIn(keys.slice(0, at), true)));
  const nested = keys.slice(depth < 0 ? keys.length : depth).reduceRight((inner, key) => ({ [key]: inner }), value);
  const place = depth < 0 ? keys : keys.slice(0, depth);
  if (depth >= 0 && valueAt(document.toJS(), place))
    throw new SyntaxError(`${place.join(".") || "it"} is not a plain map`);
  document.setIn(place, document.createNode(nested));
}

export function lefthookEdit(file: string): TextEdit {
  const add = (document: Document): void => {
    for (const name of CHECK_HOOKS) {
      const [keys, command] = [
        [name, "commands", NAME],
        { run: checkCommand(name), ...(name === "pre-push" && { use_stdin: true }) },
      ];
      if (!isSameValue(valueAt(document.toJS(), keys), command)) setAt(document, keys, command);
    }
  };
  const remove = (document: Document): void => {
    for (const name of CHECK_HOOKS.filter((one) => document.hasIn([one, "commands", NAME]))) {
      document.deleteIn([name, "commands", NAME]);
      for (const keys of [[name, "commands"], [name]])
        if (isSameValue(valueAt(document.toJS(), keys), {})) document.deleteIn(keys);
    }
  };
  return { file, add: (text) => edited(text, add), remove: (text) => edited(text, remove) };
}

/** Before version 3.2, which Debian 12 lacks, the framework refuses a config with the stages' present names. */
const OLD_STAGES = { "pre-commit": "commit", "pre-merge-commit": "merge-commit", "pre-push": "push" };

function needsOldStages(file: string): boolean {
  if (/[ []merge-commit/.test(readTextIfFile(file) ?? "")) return true;
  return /^pre-commit ([12]|3\.[01])\./.test(String(childProcess.spawnSync("pre-commit", ["--version"]).stdout));
}

/** The framework reads every stage's hooks from one list, and runs a stage only where its own script is installed. */
export function preCommitEdit(file: string): TextEdit {
  const isOld = needsOldStages(file);
  const hooks = CHECK_HOOKS.map((name) => ({
    id: `${NAME}-${name}`,
    name: NAME,
    entry: `sh -c '${checkCommand(name)}'`,
    language: "system",
    stages: [isOld ? OLD_STAGES[name] : name],
    pass_filenames: false,
    always_run: true,
    verbose: true,
  }));
  const repo = { repo: "local", hooks };
  const indexIn = (document: Document): number =>
    [valueAt(document.toJS(), ["repos"])]
      .flat()
      .findIndex((other) => stringAt(other, ["hooks", "0", "id"]) === hooks[0]?.id);
  const remove = (document: Document): void =>
    void (indexIn(document) >= 0 && document.deleteIn(["repos", indexIn(document)]));
  const add = (document: Document): void => {
    const [repos, at] = [document.get("repos"), indexIn(document)];
    if (!isSeq(repos) || repos.items.length === 0) setAt(document, ["repos"], [repo]);
    else if (at < 0) repos.add(document.createNode(repo));
    else repos.set(at, document.createNode(repo));
  };
  return { file, add: (text) => edited(text, add), remove: (text) => edited(text, remove) };
}
