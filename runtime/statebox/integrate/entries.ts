// statebox's entries in each kind of settings file. All work on a file's text, and touch nothing else in it.
import { basename } from "node:path";
import type { JSONPath } from "jsonc-parser";
import { asList, asObject } from "../../agents/fields.ts";
import { parseJsonc } from "../../files/document-syntax.ts";
import type { AgentName } from "../../protocol/agents.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { integrationHooks, isOurHookCommand, SERVER_NAME, TIMEOUT_SECONDS } from "./hook-settings.ts";
import { addValue, removeValue, replaceValue, valueAt } from "./json-text.ts";

/** `file` is the name for errors. An empty text is a file that does not exist yet, or is no longer needed. */
export interface Entries {
  add(text: string, program: string, file: string): string;
  remove(text: string, file: string): string;
}

export interface ServerEntries extends Entries {
  /** A file that holds only our server, as it is in `text`. Empty if there is none. */
  extract(text: string, file: string): string;
}

function notEditable(file: string, problem: string, hint: string): TasukuError {
  return new TasukuError("settings_not_editable", `${file}: ${problem}.`, { hint, kind: "usage" });
}

function syntaxError(file: string, line: number, problem: string): TasukuError {
  return new TasukuError("invalid_syntax", `${file}, line ${line}: ${problem}.`, { kind: "usage" });
}

/** The text, or an empty object in place of a file that has no value. */
function asJsonObject(text: string, file: string): string {
  const parsed = parseJsonc(text);
  if ("problem" in parsed) throw syntaxError(file, text.slice(0, parsed.offset).split("\n").length, parsed.problem);
  if (parsed.value === undefined) return `${text.trim() === "" ? "" : `${text.trimEnd()}\n`}{}\n`;
  requireKind(text, [], "an object", file);
  return text;
}

function requireKind(text: string, path: JSONPath, kind: "an object" | "a list", file: string): void {
  const value = valueAt(text, path);
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  if (value === undefined || (kind === "a list" ? Array.isArray(value) : isObject)) return;
  throw notEditable(file, `${path.join(".") || "the document"} is not ${kind}`, "Correct it, or remove it.");
}

const withoutEmptyObject = (text: string): string => (text.trim() === "{}" ? "" : text);

export function hookEntries(agent: AgentName): Entries {
  /** The place of each of our hooks, and of a whole group if it holds no other. */
  const findOurs = (text: string): { hook: JSONPath; whole: JSONPath }[] =>
    Object.entries(asObject(valueAt(text, ["hooks"]))).flatMap(([event, groups]) =>
      asList(groups).flatMap((group, number) => {
        const hooks = asList(asObject(group).hooks);
        return hooks.flatMap((one, index) => {
          const hook = ["hooks", event, number, "hooks", index];
          const whole = hooks.length === 1 ? hook.slice(0, 3) : hook;
          return isOurHookCommand(asObject(one).command, agent) ? [{ hook, whole }] : [];
        });
      }),
    );
  return {
    add(given, program, file) {
      let text = asJsonObject(given, file);
      requireKind(text, ["hooks"], "an object", file);
      for (const [event, groups] of Object.entries(integrationHooks(agent, program).hooks)) {
        requireKind(text, ["hooks", event], "a list", file);
        for (const group of groups) {
          const present = findOurs(text).filter(({ hook }) => hook[1] === event);
          const command = group.hooks[0]?.command as string;
          if (present.length === 0) text = addValue(text, ["hooks", event, -1], group);
          for (const { hook } of present) text = replaceValue(text, [...hook, "command"], command);
        }
      }
      return text;
    },
    remove(given, file) {
      let text = asJsonObject(given, file);
      if (findOurs(text).length === 0) return given;
      for (let last = findOurs(text).at(-1); last; last = findOurs(text).at(-1)) text = removeValue(text, last.whole);
      return withoutEmptyObject(text);
    },
  };
}

/** It stays ours if the user adds a flag or a variable. */
function isOurServer(server: unknown): boolean {
  const { command, args } = asObject(server);
  return typeof command === "string" && basename(command).startsWith("statebox") && asList(args)[0] === "mcp";
}

function refuseNamesake(file: string): never {
  const problem = `there is an MCP server called ${SERVER_NAME} already, and it does not run statebox mcp`;
  throw notEditable(file, problem, "Rename that one, or remove it.");
}

const CLAUDE_SERVER = ["mcpServers", SERVER_NAME];

export const claudeServerEntries: ServerEntries = {
  extract(text) {
    const server = valueAt(text, CLAUDE_SERVER);
    return isOurServer(server) ? addValue("{}\n", CLAUDE_SERVER, server) : "";
  },
  add(given, command, file) {
    const text = asJsonObject(given, file);
    requireKind(text, ["mcpServers"], "an object", file);
    const present = valueAt(text, CLAUDE_SERVER);
    if (present === undefined) return addValue(text, CLAUDE_SERVER, { command, args: ["mcp"] });
    return isOurServer(present) ? replaceValue(text, [...CLAUDE_SERVER, "command"], command) : refuseNamesake(file);
  },
  remove(text, file) {
    const isThere = isOurServer(valueAt(asJsonObject(text, file), CLAUDE_SERVER));
    return isThere ? withoutEmptyObject(removeValue(text, CLAUDE_SERVER)) : text;
  },
};

function tryToml(text: string): Record<string, unknown> | undefined {
  try {
    return asObject(Bun.TOML.parse(text));
  } catch {
    return undefined;
  }
}

/** The parser's error has no line, and may quote a secret. The fault comes after the longest start that is valid. */
function parseToml(text: string, file: string): Record<string, unknown> {
  const value = tryToml(text);
  if (value) return value;
  const lines = text.split(/(?<=\n)/);
  const valid = lines.findLastIndex((_, count) => tryToml(lines.slice(0, count).join("")));
  throw syntaxError(file, valid + 1, "not valid TOML");
}

/** Our server, and everything else. */
function splitServer(text: string, file: string): { server: unknown; others: unknown } {
  const { mcp_servers, ...settings } = parseToml(text, file);
  const { [SERVER_NAME]: server, ...servers } = asObject(mcp_servers);
  return { server, others: { settings, servers } };
}

/** An edit of TOML's text can go wrong in many ways, so it counts only if the rest still reads the same. */
function verified(before: string, after: string, wanted: (server: unknown) => boolean, file: string): string {
  const edited = tryToml(after) && splitServer(after, file);
  if (edited && wanted(edited.server) && Bun.deepEquals(edited.others, splitServer(before, file).others)) return after;
  const hint = "Give each server a table of its own, such as [mcp_servers.NAME].";
  throw notEditable(file, "mcp_servers is written in a form that statebox can't edit", hint);
}

/** Our table or one below it, with the blank line before it. Comments after its last key belong to what follows. */
const CODEX_TABLE = new RegExp(
  String.raw`(?:(?<=\n)\r?\n)?^[ \t]*\[\s*mcp_servers\s*\.\s*(["']?)${SERVER_NAME}\1\s*[.\]].*(?:\r?\n|$)` +
    String.raw`(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#[].*(?:\r?\n|$))*`,
  "gm",
);

export const codexServerEntries: ServerEntries = {
  extract(text, file) {
    const server = text.includes(SERVER_NAME) ? splitServer(text, file).server : undefined;
    return isOurServer(server) ? (Bun.TOML.stringify({ mcp_servers: { [SERVER_NAME]: server } }) as string) : "";
  },
  add(text, command, file) {
    const { server } = splitServer(text, file);
    if (server !== undefined && !isOurServer(server)) refuseNamesake(file);
    if (asObject(server).command === command) return text;
    const line = `command = ${JSON.stringify(command)}`;
    const table = [`[mcp_servers.${SERVER_NAME}]`, line, 'args = ["mcp"]', `tool_timeout_sec = ${TIMEOUT_SECONDS}`, ""];
    const gap = text === "" ? [] : text.endsWith("\n") ? [""] : ["", ""];
    const edited =
      server === undefined
        ? text + [...gap, ...table].join(text.includes("\r\n") ? "\r\n" : "\n")
        : text.replace(CODEX_TABLE, (ours) => ours.replace(/(?<=^[ \t]*)command\s*=.*/m, () => line));
    return verified(text, edited, (now) => asObject(now).command === command, file);
  },
  remove(text, file) {
    if (!isOurServer(splitServer(text, file).server)) return text;
    return verified(text, text.replace(CODEX_TABLE, ""), (now) => now === undefined, file);
  },
};
