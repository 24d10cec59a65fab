// The one table of store-guard's commands, from which their parsing, help and completion are made.

export interface FlagSpec {
  about: string;
  /** The name of its value, for a flag that takes one. */
  value?: string;
  choices?: readonly string[];
}

export interface CommandSpec {
  usage: string;
  about: string;
  details?: string;
  flags: Record<string, FlagSpec>;
  /** How many words it takes. With `rest`, the first word ends the flags: all that follows is another program's. */
  words: readonly [least: number, most: number] | "rest";
}

const JSON_FLAG = { json: { about: "Print the report as JSON" } };
const AUDIT_FLAG = { audit: { about: "Block nothing, and log what would be blocked" } };

export const COMMAND_SPECS = {
  run: {
    usage: "[--audit] -- <command…>",
    about: "Start an agent or a shell behind the guard",
    details: "It gets the shim first on PATH and the preload in NODE_OPTIONS, and is otherwise as if started directly.",
    flags: AUDIT_FLAG,
    words: "rest",
  },
  env: {
    usage: "[--shell <name>] [--audit] [--json]",
    about: "Print the settings that run applies",
    details: 'Load them with eval "$(store-guard env)", or in fish with store-guard env --shell fish | source.',
    flags: {
      shell: { about: "bash, zsh, fish or sh (the default)", value: "name", choices: ["bash", "zsh", "fish", "sh"] },
      ...AUDIT_FLAG,
      json: { about: "Print the values as JSON, for an agent's settings file" },
    },
    words: [0, 0],
  },
  doctor: {
    usage: "[--json]",
    about: "Find out whether calls are guarded, by trying",
    details:
      "It sends a harmless bad call through each door, and exits 1 unless the shim is first on PATH, blocks, and finds the real tool.",
    flags: JSON_FLAG,
    words: [0, 0],
  },
} as const satisfies Record<string, CommandSpec>;

export type CommandName = keyof typeof COMMAND_SPECS;
export const COMMAND_NAMES = Object.keys(COMMAND_SPECS) as CommandName[];
