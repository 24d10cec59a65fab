// How a program ended.

/** With neither, it could not be started. */
export interface Ending {
  exitCode: number | undefined;
  signal: NodeJS.Signals | undefined;
}

export function describeEnding({ exitCode, signal }: Ending): string {
  return signal ?? (exitCode === undefined ? "no start" : `exit ${exitCode}`);
}
