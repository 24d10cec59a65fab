// A scripted model on loopback: it sends a first command, then the one in the answer's fix line, and then stops.
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

/** For each wire format: the tool results so far, and the stream that runs a command or, without one, ends the turn. */
const FORMATS = {
  "/v1/chat/completions": {
    results: ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content),
    reply(command, id) {
      const call = {
        index: 0,
        id,
        type: "function",
        function: { name: "shell", arguments: JSON.stringify({ command }) },
      };
      const chunk = (delta, finish_reason) => ({
        id,
        object: "chat.completion.chunk",
        model: "scripted",
        choices: [{ index: 0, delta, finish_reason }],
      });
      const delta = command ? { role: "assistant", tool_calls: [call] } : { role: "assistant", content: "Done." };
      return [chunk(delta, null), chunk({}, command ? "tool_calls" : "stop"), "[DONE]"];
    },
  },
  "/v1/responses": {
    results: ({ input }) => input.filter(({ type }) => type === "function_call_output").map(({ output }) => output),
    reply(cmd, id) {
      const item = cmd
        ? { type: "function_call", call_id: id, name: "exec_command", arguments: JSON.stringify({ cmd }) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      return [
        { type: "response.created", response: { id } },
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id } },
      ];
    },
  },
};

export async function startModel(firstCommand) {
  const seen = { results: [] };
  const server = http.createServer(async (request, response) => {
    const format = FORMATS[request.url];
    if (!format) return void response.writeHead(404).end();
    seen.results = format
      .results(await json(request))
      .map((result) => (Array.isArray(result) ? result.map(({ text }) => text).join("") : result));
    const command = [firstCommand, /^fix: (.*)$/m.exec(seen.results[0] ?? "")?.[1]][seen.results.length];
    const events = format.reply(command, `turn_${seen.results.length}`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      events.map((event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`).join(""),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { seen, url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}
