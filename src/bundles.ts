// The files in dist/, each with its entry point. esbuild.config.js builds what these types list.
// Each holds one thing that a call may not need, so that a call loads only what it uses.
export interface Bundles {
  shim: typeof import("./guard/shim.ts");
  preload: typeof import("./guard/preload.ts");
  "tool-run": typeof import("./guard/tool-run.ts");
  hook: typeof import("./hook/main.ts");
  cli: typeof import("./cli/start.ts");
  probe: typeof import("./forge/probe.ts");
  compile: typeof import("./schema/compile.ts");
  formats: typeof import("./schema/formats.ts");
  child: typeof import("./guard/child.ts");
  "foreign-tool": typeof import("./guard/foreign-tool.ts");
  "nested-call": typeof import("./guard/nested-call.ts");
  recovery: typeof import("./store/recovery.ts");
  colour: typeof import("./report/colour.ts");
  "json-syntax": typeof import("./base/json/syntax.ts");
}

// These run from the code cache. Each file is one function expression, which spares a call a copy of its text.
export interface CachedBundles {
  commands: typeof import("./cli/main.ts");
  checks: typeof import("./guard/checks.ts");
  "hook-answer": typeof import("./hook/answer.ts");
}
