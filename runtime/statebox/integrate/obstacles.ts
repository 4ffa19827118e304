// What would keep an agent from acting on the settings that were just written. The agents say nothing of these.
import { join } from "node:path";
import { asList, asObject, parseJson } from "../../agents/fields.ts";
import { textOf } from "../../files/missing.ts";
import type { AgentName } from "../../protocol/agents.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Project } from "../project.ts";
import { claudeFolder, isOurHookCommand } from "./hook-settings.ts";
import { readSettings } from "./settings-files.ts";

export function findObstacles(
  project: Project,
  agent: AgentName,
  files: { path: string; shared: boolean }[],
): Warning[] {
  const messages = files.flatMap(({ path, shared }) => {
    const isLoose = path.endsWith(".json") && parseJson(readSettings(path).text) === undefined;
    const isLost = shared && Bun.which("statebox", { PATH: process.env.PATH ?? "" }) === null;
    return [
      ...(isLoose ? [`${path} has a comment or a trailing comma, and ${agent} ignores it until that is gone.`] : []),
      ...(isLost ? [`${path} may be committed, so it names statebox without a path. Put statebox on your PATH.`] : []),
    ];
  });
  const all = [...messages, ...(agent === "claude" ? claudeObstacles(project) : [])];
  return all.map((message) => ({ code: "integration_inactive", message }));
}

function claudeObstacles({ top }: Project): string[] {
  const user = join(claudeFolder(process.env), "settings.json");
  const paths = [user, join(top, ".claude", "settings.json"), join(top, ".claude", "settings.local.json")];
  const layers = paths.map((path) => ({ path, settings: asObject(parseJson(textOf(path).trimStart())) }));
  const rivals = layers.filter(({ settings }) =>
    asList(asObject(settings.hooks).WorktreeCreate)
      .flatMap((group) => asList(asObject(group).hooks))
      .some((hook) => !isOurHookCommand(asObject(hook).command, "claude")),
  );
  const deciding = layers.findLast(({ settings }) => settings.disableAllHooks !== undefined);
  return [
    ...rivals.map(
      ({ path }) => `${path} has another WorktreeCreate hook, whose worktree would not be a sandbox. Remove it.`,
    ),
    ...(deciding?.settings.disableAllHooks === true ? [`${deciding.path} sets disableAllHooks, so no hook runs.`] : []),
  ];
}
