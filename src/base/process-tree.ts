import { readTextIfFile } from "./text/decode.ts";

/** The pids of the processes that this one descends from, nearest first. Only Linux tells of those above the parent. */
export function* ancestors(): Generator<number> {
  for (let pid = process.ppid; pid > 0; ) {
    yield pid;
    pid = Number(/^PPid:\s*(\d+)/m.exec(readTextIfFile(`/proc/${pid}/status`) ?? "")?.[1]);
  }
}
