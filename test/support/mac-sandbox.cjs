// Imitates an agent's sandbox on macOS, for a process that loads this file with --require. The process is told that it
// runs on darwin and finds no /proc. It is refused facts about the system and signals to other processes, and the
// bundles that guard a write may start no program and wait for it.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");

const errorWith = (code, call) => Object.assign(new Error(`${code}: ${call}`), { code, syscall: call });

Object.defineProperty(process, "platform", { value: "darwin" });

for (const name of "uptime hostname userInfo cpus loadavg networkInterfaces totalmem freemem release".split(" ")) {
  os[name] = () => {
    throw errorWith("EPERM", name);
  };
}

for (const name of "access exists lstat open readdir readFile readlink stat".split(" ")) {
  const original = fs[`${name}Sync`];
  fs[`${name}Sync`] = (file, ...rest) =>
    original(typeof file === "string" ? file.replace(/^\/proc(?=\/|$)/, "/no-proc") : file, ...rest);
}

const { kill } = process;
process.kill = (pid, signal) => {
  if (pid === process.pid) return kill(pid, signal);
  // A process that is gone gives ESRCH, as it does in the real sandbox.
  kill(pid, 0);
  throw errorWith("EPERM", "kill");
};

const { spawnSync } = childProcess;
childProcess.spawnSync = (...args) => {
  const caller = new Error().stack.split("\n")[2];
  if (!/\/dist\/(shim|preload|checks|tool-run|unfinished|lost-work)\.cjs/.test(caller)) return spawnSync(...args);
  return { error: errorWith("EPERM", "spawnSync"), status: null, signal: null, pid: 0, stdout: null, stderr: null };
};
