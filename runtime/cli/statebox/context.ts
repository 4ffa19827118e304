// What every command starts with: the project around the working folder, and a voice on stderr.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { readDocument } from "../../files/read-document.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { CONFIG_FILE, type Config, decodeConfig } from "../../statebox/config/config.ts";
import { locate, openProject, type Project, type Reporter, refusal } from "../../statebox/project.ts";
import { leftBehind } from "../../statebox/sandboxes/sandboxes.ts";
import { createProgress } from "../terminal/progress.ts";
import { colors, visible } from "../terminal/style.ts";

export interface Flags {
  json?: boolean;
  yes?: boolean;
}

export const hasTerminal = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** The command's answer, on stdout: `value` with --json, and otherwise the text. */
export function answer({ json }: Flags, value: unknown, text: () => string): void {
  const output = json ? JSON.stringify(value, null, 2) : text();
  if (output) process.stdout.write(`${output}\n`);
}

/** For a command that will ask: fails before any work if nobody can answer. */
export function requireConsent({ yes }: Flags, question: string): void {
  if (yes || hasTerminal()) return;
  throw refusal("confirmation_required", `There is no terminal on which to ask: ${question}`, "Pass --yes to agree.");
}

export function createReporter(flags: Flags): Reporter {
  const { bold, dim, yellow } = colors(process.stderr);
  const warned = new Set<string>();
  return {
    interactive: hasTerminal(),
    progress: createProgress,
    note: (message) => note(dim(visible(message))),
    warn({ message }) {
      if (!warned.has(message)) note(`${bold(yellow("warning:"))} ${visible(message)}`);
      warned.add(message);
    },
    async confirm(question) {
      if (flags.yes) return;
      requireConsent(flags, question);
      const { confirm } = await import("@clack/prompts");
      const agreed = await confirm({ message: visible(question), initialValue: false, output: process.stderr });
      if (agreed !== true) throw refusal("declined", "Stopped, with nothing changed.");
    },
  };
}

export function readConfig(root: string): Promise<Config> {
  return readDocument(join(root, CONFIG_FILE), decodeConfig);
}

export async function loadProject(flags: Flags): Promise<Project> {
  const location = await locate(process.cwd());
  const { root } = location;
  if (root === undefined) {
    const message = `There is no ${CONFIG_FILE} in this folder, or above it in the repository.`;
    const misnamed = readdirSync(".").find((name) => /^\.?statebox\.ya?ml(\.txt)?$/i.test(name));
    const hint = misnamed ? `Rename ${misnamed} to ${CONFIG_FILE}.` : "Run statebox init in your project's folder.";
    throw new TasukuError("not_initialized", message, { hint, kind: "usage" });
  }
  // Started inside a sandbox, a command may remove the folder that it stands in.
  if (location.inside) process.chdir(root);
  const project = openProject({ ...location, root }, await readConfig(root), createReporter(flags));
  const moved = leftBehind(project);
  if (moved.length > 0) await (await import("../../statebox/worktree/relocate.ts")).followRepository(project, moved);
  return project;
}
