import { expect, test } from "vitest";
import { clipToWidth, widthOf } from "../../src/base/text.ts";
import { fieldLine } from "../../src/report/changes.ts";
import { fitLine, PIPE } from "../../src/report/display.ts";
import { itemHeading } from "../../src/report/history.ts";

const terminal = (width) => ({ ...PIPE, width });
const shown = (old, next, display = PIPE) => fieldLine("", { field: "f", old, new: next }, display).slice(3, -1);
const review = (verdict, objective, rest = {}) => ({ objective, key_changes: ["x".repeat(80)], verdict, ...rest });
const ids = (count) => Array.from({ length: count }, (_, n) => `SPRINT-T${n}`);
const LONG = "The parser reads each record of the store and reports what is wrong with it, in ".repeat(2);

test.each([
  [review("revision", "Round 1"), review("approved", "Round 2"), 'revision → approved "Round 2"'],
  [undefined, review("approved", "Round 1"), '(none) → approved "Round 1"'],
  [review(undefined, "Plan it"), undefined, '"Plan it" → (none)'],
  [review("revision", "Round 1"), review("revision", "Round 2"), 'revision "Round 1" → "Round 2"'],
  [review("approved", "Same"), review("approved", "Same", { findings: [] }), 'approved "Same", changed findings'],
  [undefined, review("a\nb", "\u001b[2J\u009b"), '(none) → "a\\nb" "\\u001b[2J\\u009b"'],
  ["draft", "planned", "draft → planned"],
  ["2", 2, '"2" → 2'],
  [["T1"], ["T1", "T2"], '["T1"] → ["T1","T2"]'],
  [ids(20), ids(21), "added SPRINT-T20"],
  [ids(20), [...ids(20), "SPRINT-T3"], "added SPRINT-T3"],
  [ids(20), [...ids(18), "X"], "removed SPRINT-T18, SPRINT-T19; added X"],
  [ids(20), ids(20).reverse(), "the same 20 items in another order"],
  [`${LONG}English`, `${LONG}French`, '…with it, in English" → …with it, in French"'],
  [["a", `${LONG}one`], ["a", `${LONG}two`], 'one item …with it, in one" → …with it, in two"'],
])("a change shows what differs (%#)", (old, next, text) => {
  expect(shown(old, next)).toBe(text);
});

test.each([40, 60, 80, 200])("at %i columns, lines fit and still show the difference", (width) => {
  const wide = "仕様を確認する👩‍💻".repeat(20);
  for (const [old, next, difference] of [
    [review("revision", wide), review("approved", wide), /revision → approved "仕様/],
    [`${wide}甲${wide}`, `${wide}乙${wide}`, /甲.* → .*乙/],
    [`${LONG}😀${LONG}`, `${LONG}😁${LONG}`, /😀.* → .*😁/u],
  ]) {
    const text = fieldLine("    task T1  ", { field: "summaries.code_review", old, new: next }, terminal(width));
    expect(text).toMatch(difference);
    for (const line of text.split("\n")) expect(widthOf(line)).toBeLessThanOrEqual(width);
  }
});

test("wide characters take two columns, and a letter keeps its accent", () => {
  expect(["abc", "日本語", "한글", "e\u0301", "👩‍💻", "→"].map(widthOf)).toEqual([3, 6, 4, 1, 2, 1]);
  expect([clipToWidth("日本語", 6), clipToWidth("日本語", 4)]).toEqual(["日本語", "日…"]);
  expect(clipToWidth("e\u0301e\u0301e\u0301", 2)).toBe("e\u0301…");
});

test("a line is fitted by cutting its description, never its command", () => {
  const command = "  store-guard undo task SPRINT-T01";
  const pieces = [{ text: LONG, mayBeCut: true }, { text: command }];
  expect(fitLine(pieces, terminal(50))).toBe(`The parser read…${command}`);
  expect(fitLine(pieces, terminal(20)).endsWith(command)).toBe(true);
  expect(fitLine(pieces, PIPE)).toBe(LONG + command);
});

test("a heading that is too wide puts its origin below, and is one line in a pipe", () => {
  const origin = { door: "shim", agent: "claude", session: "0123456789abcdef", branch: "main" };
  const item = { id: 7, command: `store-cli write ${LONG}`, undoes: [], changes: [], ...origin };
  expect(itemHeading(item, terminal(40)).split("\n")).toEqual([
    "7 store-cli write The parser reads each…",
    "  (shim, claude,",
    "  session 0123456789abcdef, on main)",
    "",
  ]);
  expect(itemHeading(item, PIPE)).toMatch(/^7 .* \(shim, claude, session 0123456789abcdef, on main\)\n$/);
});
