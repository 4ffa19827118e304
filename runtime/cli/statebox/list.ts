import { ago } from "../../protocol/wording.ts";
import type { State } from "../../statebox/ledger/records.ts";
import { listOperation } from "../../statebox/operations/list.ts";
import { summarizeChecks } from "../terminal/checks.ts";
import { colors, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { countChanges, paintState } from "./format.ts";

const COMMAND_WIDTH = 40;

export default async function list(
  flags: Flags & { state?: Exclude<State, "creating">; changes: boolean },
): Promise<void> {
  const views = await listOperation.run({ state: flags.state, changes: flags.changes }, contextFor(flags));
  answer(flags, views, () => {
    const wanted = flags.state ? `${flags.state} sandboxes` : "sandboxes";
    if (views.length === 0) return `No ${wanted}. Make one: statebox create`;
    const paint = colors(process.stdout);
    const hasChecks = views.some(({ checks }) => checks?.length);
    const progress = (changes: string, checks: string): string[] => [
      ...(flags.changes ? [changes] : []),
      ...(hasChecks ? [checks] : []),
    ];
    const rows = views.map((view) => {
      const { id, state, running, purged, base_branch, base_commit, created_at, command, env, summary } = view;
      const changes = summary ? countChanges(summary) : paint.dim(state === "discarded" ? "" : "not counted");
      const line = visible(command?.join(" ") ?? "");
      return [
        id,
        paintState(state, paint) + (running ? ", running" : purged ? paint.dim(", purged") : ""),
        visible(base_branch ?? base_commit.slice(0, 8)),
        // A discarded sandbox's port may be another's by now.
        state === "discarded" ? "" : (env.PORT ?? ""),
        ago(created_at),
        ...progress(changes, summarizeChecks(view.checks ?? [], paint)),
        line.length > COMMAND_WIDTH ? `${line.slice(0, COMMAND_WIDTH - 1)}…` : line,
      ];
    });
    const titles = ["ID", "STATE", "FROM", "PORT", "CREATED", ...progress("CHANGES", "CHECKS"), "COMMAND"];
    return renderTable([titles, ...rows], { header: paint.bold });
  });
}
