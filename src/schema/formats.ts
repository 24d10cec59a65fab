import type { Format } from "ajv";
import { fullFormats } from "ajv-formats/dist/formats.js";

/** The spellings that Forge takes; unlike RFC 3339, they include an offset without a colon. */
const FORGE_DATE_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:?\d\d)$/;
const calendar = fullFormats["date-time"] as { validate: (text: string) => boolean };

export const FORMATS: Record<string, Format> = {
  ...fullFormats,
  "date-time": (text: string): boolean => FORGE_DATE_TIME.test(text) && calendar.validate(text),
};
