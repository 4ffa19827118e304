import { ago, shellQuote } from "../../protocol/wording.ts";
import { showOperation } from "../../statebox/operations/show.ts";
import { colors, visible, visibleLines } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { paintState } from "./format.ts";
import { turnFacts } from "./turn-text.ts";

export default async function show(id: string | undefined, flags: Flags): Promise<void> {
  const view = await showOperation.run({ id }, contextFor(flags));
  answer(flags, view, () => {
    const paint = colors(process.stdout);
    const exists = view.state !== "discarded";
    const remotely = { local: "", remote: ", by a remote run", confined: ", confined" }[view.origin];
    const others = Object.entries(view.databases).map(([name, { db_path }]) => `${db_path} (${name})`);
    const facts: Record<string, string[]> = {
      from: [`${view.base_branch ?? "commit"} ${view.base_commit.slice(0, 8)}${remotely}`],
      created: [ago(view.created_at)],
      command: view.command ? [view.command.map(shellQuote).join(" ")] : [],
      status: view.exit_code === null ? [] : [String(view.exit_code)],
      ...turnFacts(view),
      branch: exists ? [view.branch] : [],
      worktree: exists ? [view.worktree_path] : [],
      database: exists ? [view.db_path, ...others] : [],
      variables: exists ? Object.entries(view.env).map(([name, value]) => `${name}=${value}`) : [],
      artifacts: Object.values(view.artifacts),
    };
    const rows = Object.entries(facts).flatMap(([name, lines]) =>
      lines.map((line, at) => [at === 0 ? paint.dim(name) : "", visible(line)]),
    );
    const state = paintState(view.state, paint) + (view.running ? ", running" : "");
    const said = view.agent?.text
      ? `\n\n${paint.bold(`${visible(view.agent.name)} says:`)}\n${visibleLines(view.agent.text)}`
      : "";
    return `${paint.bold(view.id)} ${state}\n${renderTable(rows, { indent: "  " })}${said}`;
  });
}
