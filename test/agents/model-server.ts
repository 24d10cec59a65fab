// A scripted model on loopback. Its n-th answer is the script's n-th step, which sees the tool results so far.
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

const textOf = (content) =>
  Array.isArray(content)
    ? content.map((part) => part.text ?? "").join("")
    : typeof content === "string"
      ? content
      : JSON.stringify(content);
const partsOf = (messages, key) => messages.flatMap((message) => (Array.isArray(message[key]) ? message[key] : []));

/** For each wire format: the tool results so far, and the stream that makes a call or, without one, ends the turn. */
const FORMATS = {
  "/chat/completions": {
    results: ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => textOf(content)),
    reply(call, id) {
      const chunk = (delta, finish_reason) => ({
        id,
        object: "chat.completion.chunk",
        model: "scripted",
        choices: [{ index: 0, delta, finish_reason }],
      });
      const made = call && {
        index: 0,
        id,
        type: "function",
        function: { name: call[0], arguments: JSON.stringify(call[1]) },
      };
      const delta = made ? { role: "assistant", tool_calls: [made] } : { role: "assistant", content: "Done." };
      return [chunk(delta, null), chunk({}, made ? "tool_calls" : "stop"), "[DONE]"];
    },
  },
  "/responses": {
    results: ({ input }) =>
      input.filter(({ type }) => type?.endsWith("_call_output")).map(({ output }) => textOf(output)),
    reply(call, id) {
      const [name, input, namespace] = call ?? [];
      let item = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      if (typeof input === "string") item = { type: "custom_tool_call", call_id: id, name, input };
      else if (call) item = { type: "function_call", call_id: id, name, namespace, arguments: JSON.stringify(input) };
      Object.assign(item, { id: `item_${id}`, status: "completed" });
      const response = { id, object: "response", model: "scripted", created_at: 1 };
      const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
      return [
        { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
        { type: "response.output_item.done", output_index: 0, item },
        { type: "response.completed", response: { ...response, status: "completed", output: [item], usage } },
      ];
    },
  },
  "/messages": {
    namesEvents: true,
    results: ({ messages }) =>
      partsOf(messages, "content")
        .filter(({ type }) => type === "tool_result")
        .map(({ content }) => textOf(content ?? "")),
    reply(call, id) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const block = call ? { type: "tool_use", id, name: call[0], input: {} } : { type: "text", text: "" };
      const delta = call
        ? { type: "input_json_delta", partial_json: JSON.stringify(call[1]) }
        : { type: "text_delta", text: "Done." };
      return [
        {
          type: "message_start",
          message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage },
        },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ];
    },
  },
  ":streamGenerateContent": {
    results: ({ contents }) =>
      partsOf(contents, "parts").flatMap(({ functionResponse }) =>
        functionResponse ? Object.values(functionResponse.response).map(textOf).join("\n") : [],
      ),
    reply: (call) => [
      {
        candidates: [
          {
            content: {
              role: "model",
              parts: [call ? { functionCall: { name: call[0], args: call[1] } } : { text: "Done." }],
            },
            finishReason: "STOP",
          },
        ],
      },
    ],
  },
};

/** Each step gets the last result, and gives a tool's name and input. With `delegation`, the first answer is that call, and its subagent gets the steps. */
export async function startModel(steps, delegation) {
  let isDelegated = !delegation;
  const seen = { results: [], requests: [] };
  const server = http.createServer(async (request, response) => {
    const format = Object.entries(FORMATS).find(([ending]) => request.url.split("?")[0].endsWith(ending))?.[1];
    if (!format) return void response.writeHead(404).end();
    const body = await json(request);
    seen.requests.push(JSON.stringify(body));
    // A request that offers no tools only asks for a title or the like.
    const results = body.tools?.length > 0 ? format.results(body) : undefined;
    const isParent = results && (!isDelegated || JSON.stringify(body).includes('"delegation"'));
    if (!isParent && results?.length > seen.results.length) seen.results = results;
    const call = isParent ? !isDelegated && delegation : results && steps[results.length]?.(results.at(-1));
    isDelegated ||= !!results;
    const events = format.reply(call || undefined, isParent ? "delegation" : `turn_${results?.length}`);
    const framed = (event) =>
      `${format.namesEvents ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map(framed).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { seen, url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}
