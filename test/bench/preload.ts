// The preload, in a process that is not store-cli and in one that is.
import { TOOL } from "../support/project.ts";
import { compare, reportRatio, timed } from "./measure.ts";
import { benchProject, repeatableCalls } from "./shim.ts";

export function benchPreload() {
  const project = benchProject();
  project.put({ "empty.cjs": "" });
  const { NODE_OPTIONS } = JSON.parse(project.guard(["env", "--json"]).stdout);
  const versus = (next) =>
    compare(
      ...[{ NODE_OPTIONS }, {}].map((env) => () => timed(() => project.run([process.execPath, ...next()], { env }))),
    );
  const calls = repeatableCalls();
  reportRatio(
    "preload: an empty script",
    versus(() => ["empty.cjs"]),
    1.08,
  );
  reportRatio(
    "preload: update-status",
    versus(() => [TOOL, ...calls["update-status"]()]),
  );
}
