/** The spellings that Forge takes. Unlike RFC 3339, they include an offset without a colon. */
const SPELLING = /^(\d{4})-(\d\d)-(\d\d)T(\d\d):[0-5]\d:(?:[0-5]\d|60)(?:\.\d{1,9})?(?:Z|[+-](\d\d):?[0-5]\d)$/;

/** Also consults the calendar, which Forge does not. */
export function isDateTime(text: string): boolean {
  const [, year = Number.NaN, month = 0, day, hour = 0, offset] = SPELLING.exec(text)?.map(Number) ?? [];
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day && hour < 24 && (offset || 0) < 24;
}
