// Each shell's script asks `statebox __complete WORDS…`, so that it never goes out of date.
import type { Command } from "commander";
import { listOperation } from "../../statebox/operations/list.ts";
import { snapshotListOperation } from "../../statebox/operations/snapshot-list.ts";
import { answer, contextFor, type Flags } from "./context.ts";

const SCRIPTS = {
  bash: `_statebox() {
  local IFS=$'\\n'
  COMPREPLY=($(statebox __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _statebox statebox`,
  zsh: `_statebox() {
  local -a found
  found=(\${(f)"$(statebox __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( \${#found} )); then compadd -a found; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _statebox statebox`,
  fish: `function __statebox_complete
  set -l word (commandline -ct)
  set -l found (statebox __complete (commandline -opc)[2..-1] "$word" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$word"; end
end
complete -c statebox -f -a '(__statebox_complete)'`,
};

export default async function completion(shell: keyof typeof SCRIPTS, flags: Flags): Promise<void> {
  answer(flags, { shell, script: SCRIPTS[shell] }, () => SCRIPTS[shell]);
}

/** The last of `words` is the one being typed. */
export async function printCandidates(program: Command, words: string[]): Promise<void> {
  const typed = words.at(-1) ?? "";
  const found = words.slice(0, -1).includes("--") ? [] : await candidates(program, words.slice(0, -1), typed);
  answer({}, null, () => found.filter((word) => word.startsWith(typed)).join("\n"));
}

async function candidates(program: Command, before: string[], typed: string): Promise<readonly string[]> {
  let command = program;
  for (const word of before) command = command.commands.find((inner) => inner.name() === word) ?? command;
  const option = command.options.find(({ long, required }) => required && long === before.at(-1));
  if (!option && typed.startsWith("-")) return [...command.options.flatMap(({ long }) => long ?? []), "--help"];
  if (command.commands.length > 0) return command.commands.map((inner) => inner.name());
  const subject = option ?? command.registeredArguments[0];
  if (subject?.argChoices) return subject.argChoices;
  // Outside a project there is nothing to offer, and no reason to complain.
  if (subject?.name() === "id" || subject?.name() === "against") {
    const sandboxes = await listOperation.run({}, contextFor({})).catch(() => []);
    return sandboxes.flatMap(({ id, purged }) => (purged ? [] : [id]));
  }
  if (subject?.name() !== "snapshot") return [];
  const snapshots = await snapshotListOperation.run({}, contextFor({})).catch(() => []);
  return snapshots.map(({ name, digest }) => name ?? digest.slice(0, 12));
}
