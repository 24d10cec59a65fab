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

export const COMMAND_SPECS = {} as const satisfies Record<string, CommandSpec>;

export type CommandName = keyof typeof COMMAND_SPECS;
export const COMMAND_NAMES = Object.keys(COMMAND_SPECS) as CommandName[];
