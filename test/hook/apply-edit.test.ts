// Working out a file's new text from an agent's edit.

import { expect, test } from "vitest";
import { editsOfPatch } from "../../src/agents/file-edit.ts";
import { withHunks, withReplacements } from "../../src/hook/planned-files.ts";

test("old text that stands twice is replaced only where all of it is asked for", () => {
  const replace = (all) => withReplacements("a b a", [{ old: "a", new: "c", all }]);
  expect([replace(false), replace(true)]).toEqual([undefined, "c b c"]);
});

test("*** End of File puts a hunk on the last lines that match", () => {
  const patch = (...end) => editsOfPatch(["*** Update File: f", "@@", "-a", "+c", ...end].join("\n"))[0].hunks;
  expect(withHunks("a\nb\na\n", patch())).toBe("c\nb\na\n");
  expect(withHunks("a\nb\na\n", patch("*** End of File"))).toBe("a\nb\nc\n");
});
