// A small stand-in for Forge's store-cli, for the tests and the demo. It takes the same verbs and is as trusting:
// it checks required fields and transitions, and writes in place with no lock.
const fs = require("node:fs");
const path = require("node:path");
const table = require("./transitions.json");

function isLegalTransition(entity, _field, from, to) {
  const isOpen = !table.finalStates.includes(from);
  return from === to || (isOpen && [...table.openToAll, ...(table.moves[entity]?.[from] ?? [])].includes(to));
}

module.exports = { isLegalTransition, TRANSITION_MAP: table.moves };

function findStore(folder) {
  const config = path.join(folder, ".forge/config.json");
  if (!fs.existsSync(config)) return folder === "/" ? path.resolve(".forge/store") : findStore(path.dirname(folder));
  try {
    return path.resolve(folder, JSON.parse(fs.readFileSync(config, "utf8")).paths.store);
  } catch {
    return path.join(folder, ".forge/store");
  }
}

function main(argv) {
  const store = findStore(process.cwd());
  const has = (flag) => argv.includes(flag);
  const option = (flag) => (has(flag) ? argv[argv.lastIndexOf(flag) + 1] : undefined);
  const idOf = (entity, record) => record[entity === "feature" ? "id" : `${entity}Id`];
  const recordFile = (entity, id) => path.join(store, `${entity}s`, `${id}.json`);
  const eventFile = (sprintId, id) => path.join(store, "events", sprintId, `${id}.json`);
  const sidecarFile = (sprintId, id) => eventFile(sprintId, `_${id}_usage`);
  const now = new Date().toISOString();

  function refuse(message) {
    console.error(message);
    process.exit(1);
  }
  function load(file) {
    if (!fs.existsSync(file)) refuse(`Entity not found: ${path.basename(file, ".json")}`);
    return JSON.parse(fs.readFileSync(file, "utf8"));
  }
  function save(file, record) {
    if (has("--dry-run")) return console.log(`[dry-run] would write ${path.basename(file)}`);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, `${JSON.stringify(record, null, 2)}\n`, "utf8");
  }
  function saveEvent(sprintId, name, event) {
    const file = eventFile(sprintId, name);
    const own = eventFile(sprintId, event.eventId);
    if (file !== own && fs.existsSync(own)) refuse("Cannot rename the event");
    if (file !== own && !has("--dry-run")) fs.renameSync(file, own);
    save(own, event);
  }
  function complete(kind, record) {
    const { required } = load(path.join(__dirname, `../schemas/${kind}.schema.json`));
    const missing = required.filter((field) => record[field] === undefined || record[field] === "");
    if (missing.length > 0) refuse(missing.map((field) => `${field}: missing required field`).join("\n"));
    return record;
  }
  function setSummary(entity, id, phase, file) {
    const record = load(recordFile(entity, id));
    const summary = load(file || path.join(record.path, `${phase.toUpperCase()}-SUMMARY.json`));
    record.summaries = { ...record.summaries, [phase]: { ...summary, written_at: now } };
    const target = recordFile(entity, idOf(entity, record));
    save(`${target}.tmp`, record);
    if (!has("--dry-run")) fs.renameSync(`${target}.tmp`, target);
  }
  function progressLog(id) {
    fs.mkdirSync(path.join(store, "events", id), { recursive: true });
    return path.join(store, "events", id, "progress.log");
  }

  const verbs = {
    "--help": () => console.log(`Stand-in store-cli. Verbs: ${Object.keys(verbs).join(", ")}`),
    read: (entity, id) => console.log(JSON.stringify(load(recordFile(entity, id)), null, has("--json") ? 0 : 2)),
    list(entity) {
      const folder = path.join(store, `${entity}s`);
      const names = fs.readdirSync(folder).filter((name) => name.endsWith(".json"));
      console.log(
        JSON.stringify(
          names.map((name) => load(path.join(folder, name))),
          null,
          2,
        ),
      );
    },
    write(entity, json) {
      const record = complete(entity, JSON.parse(json));
      if (record.reportedAt?.length === 10) record.reportedAt += now.slice(10);
      save(
        entity === "event" ? eventFile(record.sprintId, record.eventId) : recordFile(entity, idOf(entity, record)),
        record,
      );
    },
    "update-status"(entity, id, field, value) {
      const record = load(recordFile(entity, id));
      if (record[field] === undefined) refuse(`No field ${field}`);
      if (has("--force") && process.env.FORGE_ALLOW_FORCE !== "1") refuse("--force needs FORGE_ALLOW_FORCE=1");
      if (!has("--force") && !isLegalTransition(entity, field, record[field], value)) refuse("Illegal transition");
      record[field] = value;
      save(recordFile(entity, idOf(entity, record)), record);
    },
    emit(sprintId, json) {
      const isReserved = /^(SYS-|bugs$|enhancement$)/.test(sprintId) || has("--allow-synthetic");
      if (!isReserved && !fs.existsSync(`.forge/store/sprints/${sprintId}.json`))
        refuse(`Unknown sprintId: ${sprintId}`);
      const event = JSON.parse(json);
      if (has("--sidecar")) return save(sidecarFile(sprintId, event.eventId), event);
      const defaults = {
        startTimestamp: now,
        endTimestamp: now,
        durationMinutes: 0,
        model: "unknown",
        provider: "unknown",
      };
      for (const [field, value] of Object.entries(defaults)) event[field] ||= value;
      save(eventFile(sprintId, event.eventId), complete("event", event));
    },
    "set-summary": (...args) => setSummary("task", ...args),
    "set-bug-summary": (...args) => setSummary("bug", ...args),
    delete: (entity, id) => fs.existsSync(recordFile(entity, id)) && fs.unlinkSync(recordFile(entity, id)),
    "record-usage"(sprintId, eventId) {
      if (has("--estimated-cost-usd")) refuse("No cost is accepted");
      const inputTokens = has("--input-tokens") ? Number.parseInt(option("--input-tokens"), 10) : undefined;
      save(sidecarFile(sprintId, eventId), { eventId, inputTokens, model: option("--model") ?? "unknown" });
    },
    "resolve-event"(sprintId, eventId) {
      const resolution = { status: option("--status"), resolvedAt: now };
      saveEvent(sprintId, eventId, { ...load(eventFile(sprintId, eventId)), resolution });
    },
    "merge-sidecar"(sprintId, eventId) {
      const { eventId: _, ...usage } = load(sidecarFile(sprintId, eventId));
      saveEvent(sprintId, eventId, { ...load(eventFile(sprintId, eventId)), ...usage });
      if (!has("--dry-run")) fs.unlinkSync(sidecarFile(sprintId, eventId));
    },
    "purge-events": (sprintId) =>
      has("--dry-run") || fs.rmSync(path.join(store, "events", sprintId), { recursive: true, force: true }),
    progress: (id, ...words) => fs.appendFileSync(progressLog(id), `${[now, ...words].join("|")}\n`, "utf8"),
    "progress-clear": (id) => fs.writeFileSync(progressLog(id), "", "utf8"),
    "write-collation-state": (json) =>
      save(path.join(store, "COLLATION_STATE.json"), complete("collation-state", JSON.parse(json))),
  };
  const [verb = "--help", ...args] = argv;
  if (!Object.hasOwn(verbs, verb)) refuse(`Unknown command: ${verb}`);
  verbs[verb](...args);
}

if (require.main === module) {
  try {
    main(process.argv.slice(2));
  } catch (error) {
    console.error(error.message);
    process.exit(1);
  }
}
