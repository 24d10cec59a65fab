// How each real agent is pointed at the scripted model and Forge's server, and what its model calls its tools.

import { FILE_TOOLS } from "../support/hook.ts";
import { words } from "../support/records.ts";

const SERVER = { command: "node", args: [".forge/mcp/server.cjs"] };
const byKeys =
  (name, pathKey, oldKey, newKey, more = {}) =>
  (file, old, next) => [name, { [pathKey]: file, [oldKey]: old, [newKey]: next, ...more }];

/** `configure` gives the files of the project and of the home folder, the arguments and the environment. */
export const DRIVERS = {
  claude: {
    shell: (command) => ["Bash", { command }],
    store: (input) => ["mcp__forge__store", input],
    edit: byKeys("Edit", "file_path", "old_string", "new_string"),
    read: (file_path) => ["Read", { file_path }],
    first: ["ToolSearch", { query: "select:mcp__forge__store" }],
    // Forge's server finds its tools only from the project's root.
    configure: (url, root) => ({
      project: {
        ".mcp.json": {
          mcpServers: { forge: { ...SERVER, args: [`${root}/${SERVER.args[0]}`], env: { CLAUDE_PROJECT_DIR: root } } },
        },
      },
      args: [
        ...words(
          "-p go --model sonnet --permission-mode default --allowedTools Bash,Read,Edit,Write,mcp__forge --add-dir",
        ),
        root,
      ],
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        DISABLE_AUTOUPDATER: "1",
      },
    }),
  },
  codex: {
    shell: (cmd) => ["exec_command", { cmd }],
    store: (input) => ["store", input, "mcp__forge"],
    edit: (...change) => ["apply_patch", FILE_TOOLS.codex.edit(...change)[1].command],
    configure: (url, root) => ({
      project: {
        ".codex/config.toml":
          '[mcp_servers.forge]\ncommand = "node"\nargs = [".forge/mcp/server.cjs"]\nrequired = true\ndefault_tools_approval_mode = "approve"\n',
      },
      home: {
        ".codex/config.toml": [
          // Codex offers apply_patch only to the models that it knows by name.
          'model = "gpt-5.5"',
          'model_provider = "scripted"',
          'web_search = "disabled"',
          "check_for_update_on_startup = false",
          "analytics.enabled = false",
          "feedback.enabled = false",
          ...["apps", "plugins", "remote_plugin", "daemon_auto_start"].map((feature) => `features.${feature} = false`),
          `model_providers.scripted = { name = "scripted", base_url = "${url}/v1", wire_api = "responses", env_key = "OPENAI_API_KEY" }`,
          `projects.${JSON.stringify(root)}.trust_level = "trusted"`,
        ].join("\n"),
      },
      // The only hook in this scratch project is the one under test, so nobody need be asked to trust it.
      args: words("exec -s workspace-write --dangerously-bypass-hook-trust go"),
      env: { OPENAI_API_KEY: "dummy" },
    }),
  },
  copilot: {
    shell: (command) => ["bash", { command, description: "step" }],
    store: (input) => ["forge-store", input],
    edit: byKeys("edit", "path", "old_str", "new_str"),
    configure: (url) => ({
      home: { ".copilot/mcp-config.json": { mcpServers: { forge: { type: "local", ...SERVER, tools: ["*"] } } } },
      args: words("--trust-folder --allow-tool=shell --allow-tool=write --allow-tool=forge -p go"),
      env: {
        COPILOT_OFFLINE: "true",
        COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
        COPILOT_PROVIDER_API_KEY: "dummy",
        COPILOT_MODEL: "scripted",
      },
    }),
  },
  gemini: {
    shell: (command) => ["run_shell_command", { command }],
    store: (input) => ["mcp_forge_store", input],
    edit: byKeys("replace", "file_path", "old_string", "new_string", { instruction: "step" }),
    isLoose: true,
    partialPath: "tasks/T4.json",
    configure: (url, root) => ({
      project: { ".gemini/settings.json": { mcpServers: { forge: SERVER } } },
      home: {
        ".gemini/settings.json": {
          security: { auth: { selectedType: "gemini-api-key" } },
          privacy: { usageStatisticsEnabled: false },
        },
        ".gemini/trustedFolders.json": { [root]: "TRUST_FOLDER" },
      },
      args: words("-m gemini-2.5-flash --allowed-tools run_shell_command,replace,write_file,mcp_forge_store -p go"),
      env: { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: url },
    }),
  },
  goose: {
    shell: (command) => ["shell", { command }],
    store: (input) => ["forge__store", input],
    edit: byKeys("edit", "path", "before", "after"),
    configure: (url) => ({
      home: {
        ".config/goose/config.yaml": {
          extensions: {
            forge: { enabled: true, type: "stdio", name: "forge", description: "", cmd: "node", args: SERVER.args },
          },
        },
      },
      args: words("run --no-session --with-builtin developer --max-turns 12 -t go"),
      env: {
        GOOSE_PROVIDER: "openai",
        GOOSE_MODEL: "scripted",
        GOOSE_MODE: "auto",
        GOOSE_TELEMETRY_ENABLED: "false",
        GOOSE_DISABLE_KEYRING: "1",
        GOOSE_DISABLE_SESSION_NAMING: "true",
        OPENAI_HOST: url,
        OPENAI_BASE_PATH: "v1/chat/completions",
        OPENAI_API_KEY: "dummy",
      },
    }),
  },
  opencode: {
    shell: (command) => ["bash", { command, description: "step" }],
    store: (input) => ["forge_store", input],
    edit: byKeys("edit", "filePath", "oldString", "newString"),
    isLoose: true,
    read: (filePath) => ["read", { filePath }],
    configure: (url) => ({
      project: {
        "opencode.json": {
          model: "mock/scripted",
          provider: {
            mock: {
              npm: "@ai-sdk/openai-compatible",
              options: { baseURL: `${url}/v1`, apiKey: "dummy" },
              models: { scripted: {} },
            },
          },
          permission: { bash: "allow", edit: "allow" },
          mcp: { forge: { type: "local", command: [SERVER.command, ...SERVER.args] } },
        },
      },
      args: words("run go"),
      env: {
        ...Object.fromEntries(
          ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"].map((name) => [
            `OPENCODE_DISABLE_${name}`,
            "1",
          ]),
        ),
        npm_config_offline: "true",
      },
    }),
  },
  pi: {
    shell: (command) => ["bash", { command }],
    store: (input) => ["mcp__forge__store", input],
    isLoose: true,
    edit: (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }],
    configure: (url) => ({
      project: { ".pi/mcp.json": { mcpServers: { forge: { ...SERVER, exposure: "direct" } } } },
      home: {
        ".pi/agent/models.json": {
          providers: {
            mock: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "dummy", models: [{ id: "scripted" }] },
          },
        },
      },
      args: words("--provider mock --model scripted --no-session --approve -p go"),
      env: { PI_OFFLINE: "1" },
    }),
  },
};

/** Starts a subagent with the function and the store tool that forge-cli's own workflows use. */
const SUBAGENT_EXTENSION = `
import { realpathSync } from "node:fs";
export default function (pi) {
  const load = (name) => import(realpathSync(process.argv[1]).replace("bin/forge.js", "extensions/forgecli/" + name));
  const execute = async () => {
    const { store } = (await load("forge-tools.js")).registerForgeTools({ registerTool() {} }, process.cwd() + "/.forge", process.cwd());
    const { runForgeSubagent } = await load("forge-subagent.js");
    await runForgeSubagent({ persona: { name: "helper", systemPrompt: "Help." }, task: "go", customTools: [store] });
    return { content: [{ type: "text", text: "Done." }] };
  };
  pi.registerTool({ name: "subagent", description: "Delegates", parameters: { type: "object", properties: {} }, execute });
}`;

DRIVERS["forge-cli"] = {
  ...DRIVERS.pi,
  program: "forge",
  store: (input) => ["forge_store", input],
  configure: (url) => ({
    project: {
      ".forge/config.json": { paths: { store: ".forge/store", forgeRoot: ".forge" } },
      ".pi/extensions/subagent.js": SUBAGENT_EXTENSION,
    },
    home: {
      ...DRIVERS.pi.configure(url).home,
      ".pi/agent/settings.json": { defaultProvider: "mock", defaultModel: "scripted" },
    },
    args: words("--no-update-check --model mock/scripted -p go"),
    env: { PI_OFFLINE: "1", FORGE_NO_UPDATE_CHECK: "1" },
  }),
};
