import { describe, expect, test } from "bun:test";
import { Value } from "@sinclair/typebox/value";
import * as fc from "fast-check";
import { withoutLines } from "../../runtime/agents/lines.ts";
import { createAgentReader, MAX_LINE_BYTES } from "../../runtime/agents/reader.ts";
import { AgentEvent } from "../../runtime/protocol/events.ts";
import { AgentResult } from "../../runtime/protocol/run.ts";

const jsonLines = (lines) => Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
const item = (fields) => ({ type: "item.completed", item: { id: "item_1", ...fields } });

const LINES = {
  claude: {
    say: (text) => ({ type: "assistant", message: { content: [{ type: "text", text }] } }),
    retry: { type: "system", subtype: "api_retry", error_status: 529 },
    end: { type: "result", subtype: "success", is_error: false },
  },
  codex: {
    say: (text) => item({ type: "agent_message", text }),
    retry: { type: "error", message: "Reconnecting: unexpected status 529" },
    end: { type: "turn.completed" },
  },
};

/** Feeds the reader through one reused buffer, as the server does. */
function read(name, bytes, { size = 65536, structured = false } = {}) {
  const events = [];
  const reader = createAgentReader(name, (event) => events.push(event), { structured });
  const buffer = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) {
    reader.push(buffer.subarray(0, bytes.copy(buffer, 0, at, at + size)));
    buffer.fill(0);
  }
  return { events, result: reader.finish() };
}

describe.each(["claude", "codex"])("%s", (name) => {
  const { say, retry, end } = LINES[name];

  test("reads the same wherever chunks are cut, and a last line without a break", () => {
    const bytes = jsonLines([say("żółć 🙂"), say("two"), end]).subarray(0, -1);
    for (const size of [1, 2, 7, 4096]) {
      const { events, result } = read(name, bytes, { size });
      expect(events.map((event) => event.text)).toEqual(["żółć 🙂", "two"]);
      expect(result).toMatchObject({ name, text: "two", error: null });
    }
  });

  test("drops an over-long line whole, and cuts no other", () => {
    const long = "x".repeat(MAX_LINE_BYTES - 200);
    const { events, result } = read(name, jsonLines([say(long), say("y".repeat(MAX_LINE_BYTES)), end]));
    expect(events.map((event) => event.text.length)).toEqual([long.length]);
    expect(result).toMatchObject({ text: null, error: null });
  });

  test("a retry is no error, unless nothing follows it", () => {
    expect(read(name, jsonLines([retry, say("ok"), end])).result.error).toBeNull();
    expect(read(name, jsonLines([retry])).result.error).toMatch(/ended without a result: .*529/);
    expect(read(name, jsonLines([retry, say("ok")])).result.error).toBe(`${name} ended without a result.`);
  });

  test("JSON is structured output only if that was asked for, and prose then is an error", () => {
    const answer = jsonLines([say('{"ok":true}'), end]);
    expect(read(name, answer).result.structured_output).toBeNull();
    expect(read(name, answer, { structured: true }).result.structured_output).toEqual({ ok: true });
    expect(read(name, jsonLines([say("Sure!"), end]), { structured: true }).result.error).toContain("output_schema");
  });

  test("skips garbage and JSON that nests without end", () => {
    const deep = `{"type":"turn.failed","a":${"[".repeat(100_000)}${"]".repeat(100_000)}}\n`;
    const garbage = Buffer.from(`Warning\n{"type":\nnull\n\xff\xfe\n${deep}`, "latin1");
    expect(read(name, Buffer.concat([garbage, jsonLines([say("ok"), end])])).result).toMatchObject({
      text: "ok",
      error: null,
    });
  });

  test("gives only what the protocol allows, whatever the fields hold", () => {
    const shaped = (types, keys, nested = {}) =>
      fc.record({
        type: fc.constantFrom(...types),
        ...Object.fromEntries(keys.map((key) => [key, fc.jsonValue({ maxDepth: 2 })])),
        ...nested,
      });
    const block = shaped(
      ["text", "tool_use", "tool_result"],
      ["text", "id", "name", "input", "content", "tool_use_id"],
    );
    const line = shaped(
      ["assistant", "user", "result", "error", "item.started", "item.completed", "turn.completed", "turn.failed"],
      ["result", "errors", "is_error", "total_cost_usd", "structured_output"],
      {
        message: fc.oneof(fc.jsonValue(), fc.record({ content: fc.array(block, { maxLength: 3 }) })),
        item: shaped(["agent_message", "command_execution", "file_change", "mcp_tool_call"], ["id", "text", "command"]),
        usage: shaped(["usage"], ["input_tokens", "output_tokens"]),
      },
    );
    const check = (lines) => {
      const { events, result } = read(name, jsonLines(lines));
      return events.every((event) => Value.Check(AgentEvent, event)) && Value.Check(AgentResult, result);
    };
    fc.assert(fc.property(fc.array(line, { maxLength: 5 }), check), { seed: 7, numRuns: 300 });
  });
});

test("a Codex item that is only reported complete still has its call first", () => {
  const changes = [{ path: "a.txt", kind: "add" }];
  expect(read("codex", jsonLines([item({ type: "file_change", changes, status: "failed" })])).events).toEqual([
    { type: "agent", kind: "tool_call", call_id: "item_1", name: "apply_patch", input: { changes } },
    { type: "agent", kind: "tool_result", call_id: "item_1", output: "", is_error: true },
  ]);
});

test("Codex's shell wrapper is undone only where it holds one word", () => {
  const commandOf = (command) =>
    read("codex", jsonLines([item({ type: "command_execution", command })])).events[0].input.command;
  expect(commandOf("/bin/sh -c 'echo a' b")).toBe("/bin/sh -c 'echo a' b");
  const undoes = (text) => commandOf(`/bin/bash -c '${text.replaceAll("'", `'"'"'`)}'`) === text;
  fc.assert(fc.property(fc.string(), undoes), { seed: 7 });
});

test("Claude Code's own limits are errors", () => {
  const line = { type: "result", subtype: "error_max_turns", is_error: false, errors: ["Reached the most turns"] };
  expect(read("claude", jsonLines([line])).result.error).toBe("Reached the most turns");
});

test("lines with a prefix are left out of a stream, wherever its chunks are cut", () => {
  const chunks = fc.array(fc.string({ unit: fc.constantFrom("a", "b", "\n"), maxLength: 6 }));
  const property = fc.property(chunks, (parts) => {
    let kept = "";
    const filter = withoutLines("aab", (chunk) => {
      kept += Buffer.from(chunk);
    });
    for (const part of parts) filter.push(Buffer.from(part));
    filter.end();
    expect(kept).toBe(parts.join("").replace(/^aab.*\n?/gm, ""));
  });
  fc.assert(property, { numRuns: 500 });
});
