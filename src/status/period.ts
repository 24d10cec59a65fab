// The time that status covers.

export const DEFAULT_SINCE = "7d";

export interface Period {
  /** When it starts, in milliseconds since 1970. */
  since: number;
  /** The user's --since and its value, for the commands that are suggested. It is empty for the default. */
  sinceFlag: readonly string[];
}
