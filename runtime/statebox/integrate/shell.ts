// Shell code that leads an agent's commands to the sandbox that they run in.
//
// Fixed values would not do. Claude Code keeps one environment when it enters a worktree or starts an
// isolated subagent, so a DATABASE_URL from the start of the session would lead to the wrong database.
// It does evaluate its environment file before each command, so that file looks at the working folder.
import { shellQuote } from "../../protocol/wording.ts";
import { VARIABLE_NAME } from "../config/config.ts";
import { MARKER } from "../project.ts";

/** A sandbox's variables as they last were, in the git folder of its worktree. */
export const VARIABLES_FILE = "statebox-env.sh";

export function exportLines(variables: Record<string, string>): string {
  const usable = Object.entries(variables).filter(([name]) => VARIABLE_NAME.test(name));
  return usable.map(([name, value]) => `export ${name}=${shellQuote(value)}`).join("\n");
}

/**
 * For bash and zsh. Outside a sandbox it starts no process. If statebox fails inside one, the stored
 * variables are used, and without those the command must not run: it would get the real database.
 * Only this repository's worktrees count, so that no downloaded folder can pass for a sandbox.
 */
export function followFolderScript(program: string, commonDir: string): string {
  return `function __statebox_follow {
  local folder link variables
  folder=$(pwd -P)
  while [ -n "$folder" ]; do
    if [ -f "$folder/.git" ] && IFS= read -r link < "$folder/.git"; then
      link=\${link#gitdir: }
      case $link in /*) ;; *) link=$folder/$link ;; esac
      if [ -f "$link/${MARKER}" ] && [ "$link/../.." -ef ${shellQuote(commonDir)} ]; then
        if variables=$(builtin cd "$folder" > /dev/null && ${shellQuote(program)} env 2> /dev/null < /dev/null); then
          eval "$variables"
        elif [ -f "$link/${VARIABLES_FILE}" ]; then
          . "$link/${VARIABLES_FILE}"
        else
          echo "Stopped: statebox env fails in the sandbox $folder, so this could reach the real database." >&2
          exit 1
        fi
        break
      fi
    fi
    folder=\${folder%/*}
  done
  return 0
}
typeset -f cd > /dev/null || function cd { builtin cd "$@" && __statebox_follow; }
__statebox_follow
`;
}

/** For an agent without an environment file: the command, after one that loads the variables. */
export function withVariables(file: string, command: string): string {
  return `. ${shellQuote(file)}; ${command}`;
}

/** The reverse of `withVariables`. */
export function splitVariables(text: string): { file: string | undefined; command: string } {
  const name = RegExp.escape(VARIABLES_FILE);
  const prefix = new RegExp(String.raw`^\. (?:(/[^\s']*/${name})|'((?:[^']|'\\'')*/${name})'); `).exec(text);
  const file = prefix?.[1] ?? prefix?.[2]?.replaceAll("'\\''", "'");
  return { file, command: text.slice(prefix?.[0].length) };
}
