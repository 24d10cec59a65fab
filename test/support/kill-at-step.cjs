// Preload this to kill a process just before its KILL_AT-th change to the disk.

const fs = require("node:fs");

let steps = 0;
for (const name of ["writeFileSync", "writeSync", "renameSync", "linkSync", "unlinkSync", "mkdirSync", "rmdirSync"]) {
  const real = fs[name];
  fs[name] = (...args) => {
    steps += 1;
    if (steps === Number(process.env.KILL_AT)) process.kill(process.pid, "SIGKILL");
    return real(...args);
  };
}
