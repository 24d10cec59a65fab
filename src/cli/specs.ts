// The one table of store-guard's commands, from which their parsing and completion are made, and the help texts that
// show it.

import { AGENT_NAMES } from "../agents/agents.ts";
import { columns, listed, wrap } from "../base/text.ts";
import { ENTITIES, ENTITIES_WITH_STATUS } from "../forge/entities.ts";
import { COMPLETION_SHELLS } from "./completion/scripts.ts";

export interface FlagSpec {
  about: string;
  /** The name of its value, for a flag that takes one. */
  value?: string;
  /** The only values that it takes. */
  choices?: readonly string[];
}

export interface CommandSpec {
  usage: string;
  about: string;
  details?: string;
  flags: Record<string, FlagSpec>;
  /** How many words it takes. With `rest`, the first word ends the flags: all that follows is another program's. */
  words: readonly [least: number, most: number] | "rest";
  /** What tab completion offers for each word in turn. */
  choices?: readonly (readonly string[])[];
}

export const HOOK_ACTIONS = ["install", "uninstall"] as const;

const JSON_FLAG = { json: { about: "Print the report as JSON" } };
const SINCE_FLAG = { since: { about: "Only the last 30m, 12h, 7d or 2w, or since a date", value: "age" } };
const FILTER_FLAGS = {
  session: { about: "Only this session's entries; the start of its id is enough", value: "id" },
  agent: { about: "Only this agent's entries", value: "name" },
  branch: { about: "Only entries made on this branch", value: "name" },
  ...SINCE_FLAG,
};
const CHECK_ONLY_FLAG = { "dry-run": { about: "Only check, and print what would change" } };
const RESTORING_FLAGS = {
  yes: { about: "Do not ask first at a terminal" },
  "dry-run": { about: "Only print what would change" },
  ...JSON_FLAG,
};
const RUN_AND_ENV_FLAGS = {
  audit: { about: "Block nothing, and log what would be blocked" },
};

export const COMMAND_SPECS = {
  setup: {
    usage: "[<agent>…] [--user] [--git] [--dry-run] [--remove]",
    about: "Guard this project's agents, however they are started",
    details: `With no name, it sets up those found in the project or on PATH. The agents are ${listed(AGENT_NAMES)}.`,
    flags: {
      user: { about: "Change your own settings, which apply to every project" },
      git: { about: "Also check commits and pushes, and merge records by field" },
      "dry-run": { about: "Only print the files that would change" },
      remove: { about: "Take the guard's settings out again" },
    },
    words: [0, Infinity],
    choices: AGENT_NAMES.map(() => AGENT_NAMES),
  },
  run: {
    usage: "[--audit] -- <command…>",
    about: "Start an agent or a shell whose store-cli calls are guarded",
    details:
      "The guard's store-cli comes first on its PATH, and NODE_OPTIONS loads the guard into Forge's own scripts. Otherwise the command runs as if you had started it directly.",
    flags: RUN_AND_ENV_FLAGS,
    words: "rest",
  },
  env: {
    usage: "[--shell <name>] [--audit] [--json]",
    about: "Print the variables that guard a shell, as run sets them",
    details: 'Load them with eval "$(store-guard env)", or in fish with store-guard env --shell fish | source.',
    flags: {
      shell: { about: "bash, zsh, fish or sh (the default)", value: "name", choices: ["bash", "zsh", "fish", "sh"] },
      ...RUN_AND_ENV_FLAGS,
      json: { about: "Print the values as JSON, for an agent's settings file" },
    },
    words: [0, 0],
  },
  doctor: {
    usage: "[<agent> | --git] [--json]",
    about: "Test the setup, and say whether anything is left to do",
    details:
      "It makes harmless bad calls, and sees whether they are blocked. Alone, it exits 1 unless the guard's store-cli is first on PATH, blocks, and finds Forge's. With an agent, it exits 1 unless that agent's shell commands, calls of Forge's store tool and file edits are all guarded in this folder.",
    flags: { git: { about: "Exit 1 unless commits are checked and records merged by field" }, ...JSON_FLAG },
    words: [0, 1],
    choices: [AGENT_NAMES],
  },
  check: {
    usage: "[--json] -- <store-cli arguments…>",
    about: "Say whether a call would be blocked, without running it",
    flags: JSON_FLAG,
    words: "rest",
  },
  set: {
    usage: "<entity> [<id>…] [--where <field=value>]… <field=value>… [--unset <field>]…",
    about: "Change single fields of one record or many",
    details:
      "field+=item and field-=item add to a list and take from it. A value has the type that the schema gives its field. Setting a task's sprintId also moves it between the sprints' taskIds. An event is <eventId> or <sprintId>/<eventId>.",
    flags: {
      where: {
        about: "Only records where field=value, field!=value, has:field or no:field; a,b means either",
        value: "condition",
      },
      unset: { about: "Remove a field", value: "field" },
      force: { about: "Overrule Forge's workflow, with an operator's consent" },
      ...CHECK_ONLY_FLAG,
      ...JSON_FLAG,
    },
    words: [1, Infinity],
    choices: [ENTITIES],
  },
  batch: {
    usage: "[--dry-run] [--create-only] [--json] <file|->",
    about: "Check many calls, then apply all of them or none",
    details:
      "Each line holds one store-cli call or one set command, quoted as for a shell or written as a JSON array of arguments. Variables and wildcards are not expanded. Blank lines and # comments are skipped.",
    flags: {
      ...CHECK_ONLY_FLAG,
      "create-only": { about: "Block a write over a stored record, and an id given twice" },
      ...JSON_FLAG,
    },
    words: [1, 1],
  },
  undo: {
    usage: "[<entry> | <entity> <id> | --session <id> | --agent <name> | --outside] [options]",
    about: "Take back a change",
    details:
      "Alone, it takes back the newest change that has not been undone. An entry is one change, by its number in store-guard history. Later changes to other fields are kept. If a later change set the same field, it exits 2 and changes nothing.",
    flags: {
      ...FILTER_FLAGS,
      outside: {
        about: "Take back the uncommitted edits that an editor or a script made outside the guard",
      },
      ...RESTORING_FLAGS,
    },
    words: [0, 2],
  },
  recover: {
    usage: "[<entity> <id>] [options]",
    about: "Bring back work that git or rm has wiped",
    details:
      "It brings back the uncommitted work that vanished from this worktree or with a removed one. Hand edits, commits and later writes are kept.",
    flags: {
      worktree: {
        about: "Bring in the uncommitted work of the worktree at this path, even if it has been removed",
        value: "path",
      },
      session: { about: "Only this session's work; the start of its id is enough", value: "id" },
      since: { about: "What was lost in the last 30m, 12h or 2w, or since a date; the default is 7d", value: "age" },
      dismiss: { about: "Leave the work lost on purpose, so that it is not offered again" },
      ...RESTORING_FLAGS,
    },
    words: [0, 2],
    choices: [ENTITIES],
  },
  status: {
    usage: "[--since <age>] [--json] | --dismiss <entity> <id>...",
    about: "Show what needs you, and what each session did",
    details:
      "It lists each record that is faulty, went round its reviews, lost content, has work elsewhere or waits, each with a command. Then come the sessions, and each record's net change. It covers all worktrees, and changes no record.",
    flags: {
      since: {
        about: "Show the sessions and records of the last 30m, 12h or 2w, or since a date; the default is 7d",
        value: "age",
      },
      dismiss: { about: "Stop listing what is listed for these records now" },
      json: { about: "Print the report as JSON, with nothing cut short" },
    },
    words: [0, Infinity],
    choices: [ENTITIES],
  },
  history: {
    usage: "[<entity> <id>] [options]",
    about: "List the changes to the store, newest first",
    details:
      "Each change is an entry, whose number you can give to undo. For one record it also shows what an editor, a script or git changed outside the guard.",
    flags: {
      ...FILTER_FLAGS,
      all: { about: "Add the repository's other worktrees, removed ones too" },
      limit: { about: "At most this many entries", value: "n" },
      ...JSON_FLAG,
    },
    words: [0, 2],
    choices: [ENTITIES],
  },
  next: {
    usage: "[--json] <entity> <id> [<status>]",
    about: "Show a record's legal next statuses, or its route to a status",
    flags: JSON_FLAG,
    words: [2, 3],
    choices: [ENTITIES_WITH_STATUS],
  },
  states: {
    usage: "[--mermaid | --json] <entity>",
    about: "Show an entity's statuses, and which can follow which",
    flags: { mermaid: { about: "Print a Mermaid state diagram" }, ...JSON_FLAG },
    words: [1, 1],
    choices: [ENTITIES_WITH_STATUS],
  },
  scan: {
    usage: "[--fix [--dry-run] | --staged | --since <ref>] [--json]",
    about: "Check every stored record, or what a commit changes",
    details:
      "It exits 2 on faults, and 0 on warnings alone. With --staged or --since, it reports only the faults that those changes bring in.",
    flags: {
      fix: { about: "Mend the faults that need no guess and lose no data, as one change that can be undone" },
      "dry-run": { about: "With --fix, only print what would change" },
      staged: { about: "Check what is staged, as in a pre-commit hook" },
      since: { about: "Check HEAD against its merge base with this ref, as in CI", value: "ref" },
      ...JSON_FLAG,
    },
    words: [0, 0],
  },
  log: {
    usage: "[--since <age>] [--json]",
    about: "Count the logged calls: what was blocked or forced, and why",
    flags: { ...SINCE_FLAG, ...JSON_FLAG },
    words: [0, 0],
  },
  completion: {
    usage: "<bash|zsh|fish>",
    about: "Print tab completion for store-cli and store-guard",
    details:
      'Load it with eval "$(store-guard completion bash)", likewise in zsh, or with store-guard completion fish | source.',
    flags: {},
    words: [1, 1],
    choices: [COMPLETION_SHELLS],
  },
  hook: {
    usage: "[install|uninstall <agent> [--user] [--json]]",
    about: "Answer an agent's hook, or install that hook",
    details:
      "An agent runs its hook before each command or edit. Alone, this reads that action as JSON on stdin, and exits 2 to block it. install adds only the hook, so prefer store-guard setup, which also lets you undo the agent's calls.",
    flags: { user: { about: "Change your own settings, not the project's" }, ...JSON_FLAG },
    words: [1, 2],
    choices: [HOOK_ACTIONS, AGENT_NAMES],
  },
} as const satisfies Record<string, CommandSpec>;

export type CommandName = keyof typeof COMMAND_SPECS;
export const COMMAND_NAMES = Object.keys(COMMAND_SPECS) as CommandName[];

/** The help lists the commands in these groups, by what a person wants to do. */
const COMMAND_GROUPS: Record<string, readonly CommandName[]> = {
  Protect: ["setup", "doctor", "run", "env", "hook", "completion"],
  Change: ["set", "batch", "undo", "recover"],
  Look: ["status", "history", "check", "next", "states", "scan", "log"],
};

const NAME_WIDTH = 12;

export function overviewHelp(): string[] {
  return [
    "Usage: store-guard <command> [options]",
    "",
    ...wrap(
      "Blocks calls to Forge's store-cli that would damage the store, runs the rest unchanged, and can take any change back.",
    ),
    ...Object.entries(COMMAND_GROUPS).flatMap(([group, names]) => [
      "",
      `${group}:`,
      ...names.flatMap((name) => wrap(COMMAND_SPECS[name].about, `  ${name.padEnd(NAME_WIDTH)}`)),
    ]),
    "",
    ...wrap("store-guard <command> --help explains one; store-guard --version gives the version."),
    "Exit codes: 0 fine, 2 blocked or faults found, 1 any other failure.",
  ];
}

export function commandHelp(name: string, { usage, about, details, flags }: CommandSpec): string[] {
  const rows = Object.entries(flags).map(([flag, spec]) => [
    `--${flag}${spec.value ? ` <${spec.value}>` : ""}`,
    spec.about,
  ]);
  return [
    ...wrap(usage, `Usage: store-guard ${name} `),
    "",
    ...wrap(`${about}. ${details ?? ""}`),
    "",
    ...columns([...rows, ["--help", "Show this text"]], "  "),
  ];
}
