// A bundle of its own, since loading picocolors starts Node's stdout stream, which takes milliseconds.
import picocolors from "picocolors";

/** Always on: picocolors' own detection looks at stdout and turns on under CI. */
export const colours = picocolors.createColors(true);
