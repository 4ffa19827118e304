// The server's launcher, set up for one sandbox on the user's machine.
import { homedir } from "node:os";
import { join } from "node:path";
import { type LauncherHandle, startLauncher } from "../../process/launcher/handle.ts";
import type { Project } from "../project.ts";
import { hiddenPaths } from "./paths.ts";

const INHERITED =
  /^(PATH|LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLORTERM|NO_COLOR|FORCE_COLOR|USER|LOGNAME|SHELL|EDITOR|VISUAL|PAGER)$/;
/** A home folder may itself lie below a folder that is readable. */
const CREDENTIALS = [".ssh", ".gnupg", ".aws", ".kube", ".docker", ".netrc", ".npmrc", ".git-credentials", ".config"];

export function openLauncher(project: Project): LauncherHandle & AsyncDisposable {
  const home = homedir();
  const hidden = [...hiddenPaths(project), ...CREDENTIALS.map((name) => join(home, name))];
  const launcher = startLauncher({ path: process.env.PATH ?? "", home, hidden });
  return { ...launcher, [Symbol.asyncDispose]: () => launcher.retire() };
}

/** A shell's variables hold tokens, and the addresses of ssh-agent and the like, so few are passed on. */
export function baseVariables(home: string, tmp: string): Record<string, string> {
  const env: Record<string, string> = { PATH: "/usr/local/bin:/usr/bin:/bin" };
  for (const [name, value] of Object.entries(process.env)) {
    if (value !== undefined && INHERITED.test(name)) env[name] = value;
  }
  // Claude Code, tmux and zsh would use /tmp itself.
  const temporary = { TMPDIR: tmp, XDG_RUNTIME_DIR: tmp, CLAUDE_CODE_TMPDIR: tmp, TMUX_TMPDIR: tmp };
  return { ...env, ...temporary, TMPPREFIX: join(tmp, "zsh"), HOME: home };
}
