// A stand-in for the hosted model APIs of Anthropic (Messages) and OpenAI (Responses), on loopback.

/** What each reply claims to have used, so that a test can work out the totals. */
export const USAGE = { input: 100, cached: 40, output: 10 };

/**
 * Plays a model that takes each of `steps` in turn, then says `text`, or gives `structured` as structured output.
 * A step is a shell command, `{say, command}`, or `{tool, input, namespace?}` for another of the agent's tools.
 * `steps` may be a function of the request, to give a subagent steps of its own.
 * `fail: {status, message?, after?, times?}` answers with an error once `after` steps are done, `times` times or always.
 * `onRequest(stepsDone)` is awaited before each reply, while the agent waits.
 * A request without `key` gets a 401 that quotes the key it had, as OpenAI's does.
 */
export function startModelApi({
  key = `sk-invented-${crypto.randomUUID()}`,
  steps = [],
  text = "Done.",
  structured = undefined,
  fail = undefined,
  onRequest = undefined,
} = {}) {
  const requests = [];
  let failures = 0;

  async function answer(request) {
    const api = APIS[new URL(request.url).pathname];
    if (!api || request.method !== "POST") return failure(404, "No such route.");
    const body = await request.json();
    requests.push({ headers: Object.fromEntries(request.headers), body });
    const given = request.headers.get("x-api-key") ?? request.headers.get("authorization")?.replace(/^Bearer /, "");
    if (given !== key) return failure(401, `Incorrect API key provided: ${given}`);

    const done = api.stepsDone(body);
    await onRequest?.(done);
    if (fail && done >= (fail.after ?? 0) && failures++ < (fail.times ?? Infinity)) {
      return failure(fail.status, fail.message ?? "The stand-in was told to fail.");
    }
    const script = typeof steps === "function" ? steps(body) : steps;
    const step = typeof script[done] === "string" ? { command: script[done] } : script[done];
    const ending = structured !== undefined && done === script.length ? api.structured(structured) : { say: text };
    const events = api.reply(step ?? ending, `call_${done}`, body);
    const stream = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  }

  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
  const url = `http://127.0.0.1:${server.port}`;
  const stop = () => server.stop(true);
  return {
    url,
    port: server.port,
    key,
    /** `{headers, body}` of each request to the model. */
    requests,
    /** The `agent` and `secrets` of a run's request. The server needs 127.0.0.1 in its EGRESS_PRIVATE. */
    runFields: (name, agent = {}) => ({
      agent: { name, prompt: "Do the task.", base_url: name === "codex" ? `${url}/v1` : url, ...agent },
      secrets: { [name === "codex" ? "OPENAI_API_KEY" : "ANTHROPIC_API_KEY"]: key },
    }),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

function failure(status, message) {
  const type = { 400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error" }[status];
  return Response.json({ type: "error", error: { type: type ?? "api_error", message } }, { status });
}

const anthropic = {
  stepsDone: ({ messages }) => messages.flatMap(({ content }) => content).filter(isType("tool_result")).length,
  structured: (input) => ({ tool: "StructuredOutput", input }),
  reply({ say, command, tool = command && "Bash", input = { command } }, id, { model }) {
    const blocks = [
      say && [
        { type: "text", text: "" },
        { type: "text_delta", text: say },
      ],
      tool && [
        { type: "tool_use", id, name: tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ],
    ].filter(Boolean);
    const usage = { input_tokens: USAGE.input - USAGE.cached, cache_read_input_tokens: USAGE.cached, output_tokens: 0 };
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage };
    const stop_reason = tool ? "tool_use" : "end_turn";
    return [
      { type: "message_start", message },
      ...blocks.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: USAGE.output } },
      { type: "message_stop" },
    ];
  },
};

const openai = {
  stepsDone: ({ input }) => input.filter(isType("function_call_output")).length,
  structured: (value) => ({ say: JSON.stringify(value) }),
  // The long wait keeps Codex from leaving a command in the background on a busy machine.
  reply(
    { say, command, namespace, tool = command && "exec_command", input = { cmd: command, yield_time_ms: 30_000 } },
    id,
  ) {
    const items = [
      say && { type: "message", role: "assistant", content: [{ type: "output_text", text: say }] },
      tool && { type: "function_call", call_id: id, namespace, name: tool, arguments: JSON.stringify(input) },
    ].filter(Boolean);
    const usage = {
      input_tokens: USAGE.input,
      input_tokens_details: { cached_tokens: USAGE.cached },
      output_tokens: USAGE.output,
      total_tokens: USAGE.input + USAGE.output,
    };
    return [
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: { id: `resp_${id}`, usage } },
    ];
  },
};

const APIS = { "/v1/messages": anthropic, "/v1/responses": openai };

function isType(type) {
  return (item) => item.type === type;
}
