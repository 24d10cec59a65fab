// A file system that ignores case and Unicode form, as macOS does, must get the verdicts of any other.

import path from "node:path";
import { expect, test } from "vitest";
import { readCall } from "../../src/check/call.ts";
import { decide } from "../../src/check/decide.ts";
import { folded } from "../../src/store/listing.ts";
import { diskSource, MISSING } from "../../src/store/source.ts";
import { StoreView } from "../../src/store/view.ts";
import { makeProject } from "../support/project.ts";
import { emit, event, inStore, move, task, words, write } from "../support/records.ts";
import { viewOf } from "../support/verdicts.ts";

const COMPOSED = "CAFÉ".normalize("NFC");
const DECOMPOSED = "CAFÉ".normalize("NFD");
const view = viewOf(
  makeProject(
    inStore({ "events/S1/E1": event(), [`tasks/${COMPOSED}`]: task({ taskId: COMPOSED, status: "approved" }) }),
  ),
);
const disk = diskSource(view.project.store);

const respelt = (file) =>
  file
    .split("/")
    .reduce(
      (folder, name) => path.join(folder, disk.list(folder).find((other) => folded(other) === folded(name)) ?? name),
      ".",
    );
const folding = { read: (file) => disk.read(respelt(file)), list: (folder) => disk.list(respelt(folder)) };
const unlisted = (source) => ({ ...source, list: () => undefined });
const reasonsOver = (source, argv) =>
  decide(readCall(argv), view.withStore(new StoreView(source))).blocks.map(({ reason }) => reason);

test.each([
  [emit(event({ eventId: "e1" }))],
  [["emit", "s1", JSON.stringify(event({ sprintId: "s1", eventId: "E2" }))]],
  [write("task", task({ taskId: DECOMPOSED }))],
  [write("task", task({ taskId: "t1" }))],
  [move("t1", "planned")],
  [words("delete task t1")],
  [words("purge-events s1")],
])("blocks %j alike, in a folder of any size", (argv) => {
  const reasons = reasonsOver(disk, argv);
  expect(reasons).toEqual([expect.stringContaining("On macOS they are one file")]);
  for (const source of [folding, unlisted(disk), unlisted(folding)]) expect(reasonsOver(source, argv)).toEqual(reasons);
});

test("allows the stored spelling and a new id", () => {
  for (const argv of [move(COMPOSED, "committed"), emit(event()), write("task", task({ taskId: "T2" }))]) {
    for (const source of [folding, unlisted(folding)]) expect(reasonsOver(source, argv)).toEqual([]);
  }
});

test("allows another spelling once an earlier call has deleted the stored one", () => {
  for (const source of [disk, folding, unlisted(disk), unlisted(folding)]) {
    const store = new StoreView(source);
    store.assume("tasks/T1.json", MISSING);
    const call = readCall(write("task", task({ taskId: "t1" })));
    expect(decide(call, view.withStore(store)).blocks).toEqual([]);
  }
});
