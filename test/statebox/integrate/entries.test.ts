// Settings as people save them: adding keeps every line, and removing gives back the same text.
import { describe, expect, test } from "bun:test";
import { parse } from "jsonc-parser";
import { claudeServerEntries, codexServerEntries, hookEntries } from "../../../runtime/statebox/integrate/entries.ts";

const PROGRAM = "/opt/Ada's tools/statebox";
const hooks = hookEntries("claude");
const theirs = { type: "command", command: "./lint.sh && statebox hook claude" };
const settings = {
  permissions: { allow: ["Bash(ls:*)"] },
  env: { URL: "https://example.com/é" },
  hooks: { PostToolBatch: [{ hooks: [theirs] }] },
  mcpServers: { other: { command: "other" } },
};
const pretty = JSON.stringify(settings, null, 2);
const JSON_FORMS = {
  plain: `${pretty}\n`,
  "one line": JSON.stringify(settings),
  tabs: JSON.stringify(settings, null, "\t"),
  CRLF: `${pretty}\n`.replaceAll("\n", "\r\n"),
  comments: `// mine\n${pretty.replace(/([}\]])\n/g, "$1 // why, }\n")}\n/* end */\n`,
  "trailing commas": pretty.replace(/([}\]"])\n/g, "$1,\n"),
  "a large number": '{\n  "n": 12345678901234567890123, "f": 1.0\n}\n',
  "no file": "",
};

describe.each(Object.entries(JSON_FORMS))("JSON, %s", (_, text) => {
  test.each([
    ["hooks", hooks],
    ["server", claudeServerEntries],
  ])("takes the %s, and comes back as it was", (kind, entries) => {
    const added = entries.add(text, PROGRAM, "f");
    const errors = [];
    const value = parse(added, errors, { allowTrailingComma: true });
    expect(errors).toEqual([]);
    if (kind === "server") expect(value.mcpServers.statebox).toEqual({ command: PROGRAM, args: ["mcp"] });
    else expect(value.hooks.PostToolBatch.at(-1).hooks[0].command).toBe("'/opt/Ada'\\''s tools/statebox' hook claude");
    if (text.includes("\r")) expect(added).not.toMatch(/[^\r]\n/);
    expect(entries.add(added, PROGRAM, "f")).toBe(added);
    expect(entries.add(added, "statebox", "f")).toBe(entries.add(text, "statebox", "f"));
    expect(entries.remove(added, "f")).toBe(text);
    expect(entries.remove(text, "f")).toBe(text);
  });
});

test("what the user added later stays: a hook in our group, a setting after ours, a flag of the server", () => {
  const edited = JSON.parse(hooks.add("", PROGRAM, "f"));
  edited.hooks.SessionStart[0].hooks.push(theirs);
  const rest = JSON.parse(hooks.remove(JSON.stringify({ ...edited, model: "opus" }, null, 2), "f"));
  expect(rest).toEqual({ hooks: { SessionStart: [{ hooks: [theirs] }] }, model: "opus" });
  const server = { command: "/old/statebox", args: ["mcp", "--allow-promote"] };
  const moved = claudeServerEntries.add(JSON.stringify({ mcpServers: { statebox: server } }), PROGRAM, "f");
  expect(JSON.parse(moved).mcpServers.statebox).toEqual({ ...server, command: PROGRAM });
});

const TOML = '# mine\nmodel = "gpt" # why\n\n[mcp_servers.other]\ncommand = "other"\nargs = [\n  "a",\n]\n';
test.each([
  ["plain", TOML],
  ["CRLF", TOML.replaceAll("\n", "\r\n")],
  ["dotted keys", 'mcp_servers.other.command = "other"\nwhen = 1979-05-27T07:32:00Z\n'],
  ["only a comment", "# nothing yet\n"],
  ["no file", ""],
])("TOML, %s, takes the server, and comes back as it was", (_, text) => {
  const added = codexServerEntries.add(text, PROGRAM, "f");
  expect(added).toStartWith(text);
  expect(Bun.TOML.parse(added).mcp_servers.statebox).toMatchObject({ command: PROGRAM, args: ["mcp"] });
  expect(codexServerEntries.add(added, "statebox", "f")).toBe(codexServerEntries.add(text, "statebox", "f"));
  expect(codexServerEntries.remove(added, "f")).toBe(text);
});

test("TOML keeps the tables and comments that follow ours", () => {
  const later = "\n# about this\n[features]\nplugins = false";
  const text = `${codexServerEntries.add("a = 1", PROGRAM, "f")}\n[mcp_servers.statebox.env]\nA = "1"\n${later}`;
  expect(codexServerEntries.remove(text, "f")).toBe(`a = 1\n${later}`);
});

test.each([
  [hooks, '{\n"a": 1\n"b": 2}', "f, line 3: not valid JSON"],
  [hooks, '{"hooks": {}, "hooks": {}}', "given twice"],
  [hooks, "[]", "the document is not an object"],
  [hooks, '{"hooks": {"SessionStart": {}}}', "hooks.SessionStart is not a list"],
  [claudeServerEntries, '{"mcpServers": {"statebox": {"command": "other"}}}', "called statebox already"],
  [codexServerEntries, "a = 1\nb = \n", "f, line 2: not valid TOML"],
  [codexServerEntries, 'mcp_servers = { other = { command = "other" } }', "can't edit"],
])("a file that can't be edited is refused: %#", (entries, text, message) => {
  expect(() => entries.add(text, PROGRAM, "f")).toThrow(message);
});
