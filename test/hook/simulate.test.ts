// Which shell commands the hook is sure enough to deny.

import { describe, expect, test } from "vitest";
import { followShell } from "../../src/hook/shell/follow.ts";
import { simulate } from "../../src/hook/simulate.ts";
import { ENV } from "../support/processes.ts";
import { makeProject } from "../support/project.ts";
import { summary, task } from "../support/records.ts";

process.env.XDG_CACHE_HOME = `${ENV.HOME}/.cache`;

const project = makeProject({
  "bad.json": summary({ verdict: "LGTM" }),
  "other/.forge/config.json": {},
  "other/.forge/store/tasks/T1.json": task({ status: "approved" }),
});

const TO = "store-cli update-status task T1 status";
/** Bad only while T1 is a draft. */
const JUMP = `${TO} plan-approved`;
/** Bad whatever is stored. */
const INVALID = `store-cli write task '{"title":"x"}'`;
const MISUSE = "store-cli delete task T1 --dry-run";

const rulesDenying = (command) => [
  ...new Set(
    [...simulate(followShell(command, project.root), project.root)].flatMap(({ verdict }) =>
      verdict.blocks.map(({ rule }) => rule),
    ),
  ),
];

describe("finds the call", () => {
  test.each([
    JUMP,
    `echo start; ${JUMP} >out.log 2>&1 && echo done`,
    `ls\n${JUMP} | tail -n 1`,
    `false || ${JUMP}`,
    `out=$(${JUMP})`,
    `echo "\`${JUMP}\`"`,
    `cat <<EOF\n$(${JUMP})\nEOF`,
    `(cd sub && { ${JUMP}; })`,
    `cd sub || exit 1; ${JUMP}`,
    `set -euo pipefail; ${JUMP}`,
    `[ -d .forge ] && ${JUMP}`,
    `if ${JUMP}; then echo ok; fi`,
    `if grep -q x y; then echo hi; fi; ${JUMP}`,
    `git status && time ${JUMP}`,
    `git --no-pager status --short | sort > status.txt; git -C . branch; ${JUMP}`,
    `FORGE_ROOT=$(node -e "console.log(require('./.forge/config.json').paths.forgeRoot)")\nnode "$FORGE_ROOT/tools/store-cli.cjs" update-status task T1 status plan-approved`,
    `A=1 env -u B C=2 timeout -s KILL 5 nohup nice -n 5 ${JUMP} &`,
    `bash -lc '${JUMP}'`,
    `sh -euo pipefail -c "sh -c '${JUMP}'"`,
    `bash <<EOF\n${JUMP}\nEOF`,
    `bash -s <<< '${JUMP}'`,
    `store-guard run -- ${JUMP}`,
    'node "$FORGE_ROOT/tools/store-cli.cjs" update-status task T1 status plan-approved',
    "/usr/bin/node --no-warnings $ROOT/tools/store-cli.cjs update-status task T1 status plan-approved",
    'CLI="node .forge/tools/store-cli.cjs"; $CLI update-status task T1 status plan-approved',
    `id=T; to=plan-approved; store-cli update-status task $\{id}1 status "$to"`,
    `export to=plan-approved; sh -c '${TO} $to'`,
    `(cd other); ${JUMP}`,
    `cd "$PWD" && ${JUMP}`,
    'CLI="$FORGE_ROOT/tools/store-cli.cjs"; node "$CLI" update-status task T1 status plan-approved',
    `${TO} planned --dry-run; ${JUMP}`,
    `${TO} planned && ${TO} committed`,
    `if grep -q x y; then store-cli delete bug B1; fi; ${JUMP}`,
    `store-cli write task '${JSON.stringify(task({ taskId: "T2" }))}' && store-cli update-status task T2 status approved`,
  ])("in %j", (command) => {
    expect(rulesDenying(command)).toEqual(["transition"]);
  });
});

describe("still applies the rules that need nothing unknown", () => {
  test.each([
    [`npm test && ${INVALID}`, "schema"],
    [`for n in 1 2; do ${INVALID}; done`, "schema"],
    ['store-cli update-status task "$ID" status banana', "schema"],
    [`${INVALID} $FLAGS`, "schema"],
    ["store-cli set-summary T1 plan bad.json", "schema"],
    [`cd "$WHERE" && ${MISUSE}`, "usage"],
    ['cd "$WHERE" && store-cli purge-events .', "record-id"],
    [`ROOT=$(node -p "require('./.forge/config.json').paths.forgeRoot"); ${INVALID}`, "schema"],
    [`store-cli write task "$(cat <<'EOF'\n{"title": "it's"}\nEOF\n)"`, "schema"],
    ['store-cli update-status task "$ID" planned', "usage"],
  ])("in %j", (command, rule) => {
    expect(rulesDenying(command)).toEqual([rule]);
  });
});

describe("takes no text for a call", () => {
  test.each([
    `cat <<'EOF'\n$(${MISUSE})\nEOF`,
    `cat > notes.md <<EOF\n${MISUSE}\nEOF`,
    `git commit -m "${MISUSE}"`,
    `grep -r ${MISUSE}`,
    `echo '$(${MISUSE})' # ; ${MISUSE}`,
    `ssh host ${MISUSE}`,
    `command -v ${MISUSE}`,
    `node -e 1 ${MISUSE}`,
    `bash -n -c '${MISUSE}'`,
    `python3 <<EOF\n${MISUSE}\nEOF`,
    `later() { ${MISUSE}; }`,
    `store-cli() { :; }; ${MISUSE}`,
    `true || ${MISUSE}`,
    `store-guard check -- ${MISUSE}`,
    `${MISUSE} "unclosed`,
  ])("in %j", (command) => {
    expect(rulesDenying(command)).toEqual([]);
  });
});

describe("allows what may well be right", () => {
  test.each([
    `${TO} planned && ${JUMP}`,
    `${TO} planned; cd sub; ${JUMP}`,
    `${TO} planned & wait; ${JUMP}`,
    `${TO} "$FIRST"; ${JUMP}`,
    `${TO} abandoned --force; ${TO} planned`,
    `${JUMP} "$FLAG"`,
    `${TO} $TO`,
    "f=tasks/T1.json; store-cli update-status task $f:t:r status planned",
    'to=PLANNED; store-cli update-status task T1 status "$to:l"',
    'to=plannedly; store-cli update-status task T1 status "$to[1,7]"',
    "rest='status planned'; store-cli update-status task T1 $=rest",
    `to=banana; echo planned | read to; ${TO} $to`,
    "store-cli update-status $ARGS",
    'store-cli update-status "$@"',
    'store-cli write task "$(cat task.json)"',
    `store-cli update-status task "$ID" status planned; ${JUMP}`,
    `./advance.sh; ${JUMP}`,
    `git show main:x > .forge/store/tasks/T1.json; ${JUMP}`,
    `node -e "require('fs').writeFileSync('x', '')"; ${JUMP}`,
    `node -e "require('./advance.js')"; ${JUMP}`,
    `find . -name T1.json -delete; ${JUMP}`,
    `for to in planned plan-approved; do ${TO} $to; done; ${TO} implementing`,
    `if grep -q x y; then ${TO} planned; fi; ${JUMP}`,
    `store-cli read task T1 | grep -q planned && ${JUMP}`,
    `grep -q planned x || exit 0; ${JUMP}`,
    `set -e; grep -q planned x; ${JUMP}`,
    `case $1 in go) ${JUMP};; esac`,
    `cd other && ${TO} committed`,
    `env -C other ${TO} committed`,
    `cd "$WHERE" && ${INVALID}`,
    `cd "$WHERE" && ${TO} planned; cd '${project.root}'; ${JUMP}`,
    `to=banana; read to; ${TO} $to`,
    `to=banana; grep -q x y && to=planned; ${TO} $to`,
    `to=banana; while next; do test $to = banana || ${TO} $to; to=planned; done`,
    `to=planned; to=banana ${TO} $to`,
    `to=banana; sh -c '${TO} $to'`,
    `to=banana; . ./vars.sh; ${TO} $to`,
    `cp mine.json .forge/schemas/task.schema.json && ${INVALID}`,
    "echo '{}' > bad.json; store-cli set-summary T1 plan bad.json",
    `x=a; ${"x=$x$x; ".repeat(80)} ${TO} planned`,
  ])("such as %j", (command) => {
    expect(rulesDenying(command)).toEqual([]);
  });
});
