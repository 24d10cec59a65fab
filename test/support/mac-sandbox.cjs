// Imitates an agent's sandbox on macOS, for a process that loads this file with --require. The process is told that it
// runs on darwin and finds no /proc. It is refused facts about the system and signals to other processes, and during a
// store-cli call the guard's own code is refused spawnSync, with which it runs git and tests a lock.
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
  const isInCall = /\/(shim|store-cli)\.cjs$/.test(process.argv[1]);
  if (!isInCall || !caller.includes("/dist/")) return spawnSync(...args);
  return { error: errorWith("EPERM", "spawnSync"), status: null, signal: null, pid: 0, stdout: null, stderr: null };
};
