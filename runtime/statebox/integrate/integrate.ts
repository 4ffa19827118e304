// Adds statebox to an agent's settings for this repository, or takes it out. Every file is read and
// edited in memory first, so that one which can't be edited leaves all of them as they were.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { textOf } from "../../files/missing.ts";
import { tryGit } from "../../git/run.ts";
import type { AgentName } from "../../protocol/agents.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Project } from "../project.ts";
import { claimSandbox, listSandboxes, updateSandbox } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { findObstacles } from "./obstacles.ts";
import { stateboxPath } from "./own-command.ts";
import { updateSandboxSettings } from "./sandbox-settings.ts";
import { readSettings, removeSettings, SETTINGS_FILES, type SettingsFile, writeSettings } from "./settings-files.ts";

export interface FileResult {
  path: string;
  holds: SettingsFile["holds"];
  change: "created" | "updated" | "removed" | "unchanged";
  /** Whether git sees the file, so that it may be committed. */
  shared: boolean;
}

export async function integrate(
  project: Project,
  agent: AgentName,
  remove: boolean,
): Promise<{ files: FileResult[]; warnings: Warning[] }> {
  const plans = await Promise.all(SETTINGS_FILES[agent].map((file) => planFile(project, file, remove)));
  for (const { file, result, text, isMarked } of plans) {
    // Claude Code adds the user's own permissions to its local file, which must not turn up in git.
    const staysPrivate = isPersonal(file) && result.change !== "removed" && existsSync(result.path);
    if (remove ? !staysPrivate : result.change === "created") setHiddenFromGit(project, file.path, !remove);
    if (result.change === "removed") removeSettings(result.path);
    else if (result.change !== "unchanged") writeSettings(result.path, text, isMarked);
  }
  for (const { id } of listSandboxes(project).filter(({ state }) => state !== "discarded")) {
    await updateOne(project, id, agent);
  }
  const files = plans.map(({ result }) => result);
  return { files, warnings: remove ? [] : findObstacles(project, agent, files) };
}

const isPersonal = ({ path }: SettingsFile): boolean => path.includes(".local.");

async function planFile(project: Project, file: SettingsFile, remove: boolean) {
  const path = join(project.top, file.path);
  const before = readSettings(path);
  const isIgnored = (await tryGit(["check-ignore", "-q", "--", file.path], { cwd: project.top })).code === 0;
  const shared = before.exists && !isIgnored && !isPersonal(file);
  // A file that others may get must hold no path of this machine.
  const program = shared ? "statebox" : stateboxPath();
  const edited = remove ? file.entries.remove(before.text, path) : file.entries.add(before.text, program, path);
  const isEmptied = edited === "" && before.text !== "";
  const text = isEmptied ? file.empty : edited;
  const isMarked = before.isMarked && (remove || !file.rejectsMark);
  let change: FileResult["change"] = before.exists ? "updated" : "created";
  if (edited === before.text && isMarked === before.isMarked) change = "unchanged";
  // Only a file that integrate made is deleted.
  if (isEmptied && textOf(excludeFile(project)).includes(excludeLines(file.path))) change = "removed";
  const result: FileResult = { path, holds: file.holds, change, shared };
  return { file, result, text, isMarked };
}

const excludeFile = ({ commonDir }: Project): string => join(commonDir, "info", "exclude");
/** The comment tells our line from one of the user's. */
const excludeLines = (path: string): string => `# statebox integrate\n/${path}\n`;

function setHiddenFromGit(project: Project, path: string, isHidden: boolean): void {
  const [file, lines] = [excludeFile(project), excludeLines(path)];
  const present = textOf(file);
  const others = present.replace(lines, "");
  const gap = others === "" || others.endsWith("\n") ? "" : "\n";
  const wanted = isHidden ? others + gap + lines : others;
  if (wanted === present) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileAtomic(file, wanted);
}

async function updateOne(project: Project, id: string, agent: AgentName): Promise<void> {
  using claim = await claimSandbox(project, id);
  const { sandbox } = claim;
  if (!intactCheckout(project, sandbox)) return;
  const written = updateSandboxSettings(project, sandbox, agent);
  if (written.length > 0)
    updateSandbox(project, sandbox, { excluded: [...new Set([...sandbox.excluded, ...written])] });
}
