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
 *
 * A session whose worktree is a sandbox keeps that one's variables in every other folder. A `cd` into another
 * sandbox is reported to the hook, since the shell may have left it again by the end of the step.
 */
export function followFolderScript(
  program: string,
  commonDir: string,
  session: { id: string; homeFile: string } | undefined,
): string {
  const statebox = shellQuote(program);
  const visit = JSON.stringify({ hook_event_name: "CwdChanged", session_id: session?.id, cwd: "." });
  return `function __statebox_load {
  local folder="$1" link variables
  while [ -n "$folder" ]; do
    if [ -f "$folder/.git" ] && IFS= read -r link < "$folder/.git"; then
      link=\${link#gitdir: }
      case $link in /*) ;; *) link=$folder/$link ;; esac
      if [ -f "$link/${MARKER}" ] && [ "$link/../.." -ef ${shellQuote(commonDir)} ]; then
        if variables=$(builtin cd "$folder" > /dev/null && ${statebox} env 2> /dev/null < /dev/null); then
          eval "$variables"
        elif [ -f "$link/${VARIABLES_FILE}" ]; then
          . "$link/${VARIABLES_FILE}"
        else
          echo "Stopped: statebox env fails in the sandbox $folder, so this could reach the real database." >&2
          exit 1
        fi
        __statebox_at=$folder
        return 0
      fi
    fi
    folder=\${folder%/*}
  done
  return 1
}
function __statebox_follow {
  local before="$__statebox_at"
  if __statebox_load "$(pwd -P)" && [ "$__statebox_at" != "$before" ]; then
    echo ${shellQuote(visit)} | ${statebox} hook claude > /dev/null 2>&1 || :
  fi
}
function __statebox_start {
  local file=${shellQuote(session?.homeFile ?? "")} name home
  # The user's own function, such as zoxide's, goes on doing the work.
  for name in cd pushd popd; do
    if typeset -f "__statebox_$name" > /dev/null; then continue; fi
    if typeset -f "$name" > /dev/null; then eval "__statebox_$(typeset -f "$name")"
    else eval "function __statebox_$name { builtin $name \\"\\$@\\"; }"; fi
    eval "function $name { __statebox_$name \\"\\$@\\" && __statebox_follow; }"
  done
  __statebox_at=
  if __statebox_load "$(pwd -P)"; then return; fi
  if [ -f "$file" ] && IFS= read -r home < "$file"; then __statebox_load "$home" || :; fi
}
__statebox_start
`;
}

/** For an agent without an environment file: the command, after one that loads the variables. */
export function withVariables(file: string, command: string): string {
  return `. ${shellQuote(file)}; ${command}`;
}

/** The reverse of `withVariables`. */
export function withoutVariables(text: string): string {
  const name = RegExp.escape(VARIABLES_FILE);
  return text.replace(new RegExp(String.raw`^\. (?:/[^\s']*/${name}|'(?:[^']|'\\'')*/${name}'); `), "");
}
