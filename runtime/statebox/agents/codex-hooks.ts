// Codex silently skips a hook that the user has not trusted. Its flag that runs them anyway would also run every
// other untrusted hook, so we ask Codex for the digests of our own, and trust only those, for this one run.
import { inlineToml } from "../../agents/codex/toml.ts";
import { asList, asObject, asText, parseJson } from "../../agents/fields.ts";
import { splitLines } from "../../agents/lines.ts";
import { MAX_LINE_BYTES } from "../../agents/reader.ts";
import { VERSION } from "../../protocol/version.ts";
import { hookSettings } from "../integrate/hook-settings.ts";
import { explainingStart } from "../sandboxes/shell.ts";
import type { LocalAgentContext } from "./local-agent.ts";

const LIST_TIMEOUT_MS = 30_000;

/** A flag that sets one key of Codex's configuration. */
export function setting(key: string, value: unknown): string[] {
  return ["-c", `${key}=${inlineToml(value)}`];
}

/** The flags that make Codex call statebox after each step. Undefined if this Codex can't be made to. */
export async function codexHookFlags(context: LocalAgentContext): Promise<string[] | undefined> {
  const flags = Object.entries(hookSettings("codex").hooks).flatMap(([event, groups]) =>
    setting(`hooks.${event}`, groups),
  );
  const hooks = await listHooks(flags, context);
  const ours = hooks.filter(({ source, enabled }) => source === "sessionFlags" && enabled === true);
  if (ours.length === 0) return undefined;
  // In an integrated project the same hook may be there already, and one call for each step is enough.
  const active = hooks.filter(({ enabled, trustStatus }) => enabled === true && trustStatus === "trusted");
  const missing = ours.filter(({ currentHash }) => !active.some((hook) => hook.currentHash === currentHash));
  const state = missing.map(({ key, currentHash }) => [asText(key), { trusted_hash: asText(currentHash) }]);
  return [...flags, ...setting("hooks.state", Object.fromEntries(state))];
}

async function listHooks(flags: string[], { project, cwd, env }: LocalAgentContext) {
  const argv = ["codex", ...flags, "app-server"];
  const signal = AbortSignal.any([project.signal, AbortSignal.timeout(LIST_TIMEOUT_MS)]);
  await using server = explainingStart(argv, () =>
    Bun.spawn(argv, { cwd, env, signal, stdio: ["pipe", "pipe", "ignore"] }),
  );
  const requests = [
    { id: "start", method: "initialize", params: { clientInfo: { name: "statebox", version: VERSION } } },
    { method: "initialized" },
    { id: "list", method: "hooks/list", params: { cwds: [cwd] } },
  ];
  server.stdin.write(requests.map((request) => `${JSON.stringify(request)}\n`).join(""));
  let reply: Record<string, unknown> | undefined;
  const onLine = (line: string): void => {
    const message = asObject(parseJson(line));
    if (message.id === "list") reply = message;
  };
  const lines = splitLines(MAX_LINE_BYTES, onLine, () => {});
  for await (const chunk of server.stdout) {
    lines.push(chunk);
    if (reply) break;
  }
  const [folder] = asList(asObject(reply?.result).data);
  return asList(asObject(folder).hooks).map(asObject);
}
