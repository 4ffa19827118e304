import type { State } from "../../statebox/ledger/records.ts";
import { listOperation } from "../../statebox/operations/list.ts";
import { colors, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { ago, paintState } from "./format.ts";

const COMMAND_WIDTH = 40;

export default async function list(flags: Flags & { state?: Exclude<State, "creating"> }): Promise<void> {
  const views = await listOperation.run({ state: flags.state }, contextFor(flags));
  answer(flags, views, () => {
    const wanted = flags.state ? `${flags.state} sandboxes` : "sandboxes";
    if (views.length === 0) return `No ${wanted}. Make one: statebox sandbox create`;
    const paint = colors(process.stdout);
    const rows = views.map(({ id, state, running, purged, base_branch, base_commit, created_at, command, env }) => {
      const line = visible(command?.join(" ") ?? "");
      return [
        id,
        paintState(state, paint) + (running ? ", running" : purged ? paint.dim(", purged") : ""),
        visible(base_branch ?? base_commit.slice(0, 8)),
        // A discarded sandbox's port may be another's by now.
        state === "discarded" ? "" : (env.PORT ?? ""),
        ago(created_at),
        line.length > COMMAND_WIDTH ? `${line.slice(0, COMMAND_WIDTH - 1)}…` : line,
      ];
    });
    return renderTable([["ID", "STATE", "FROM", "PORT", "CREATED", "COMMAND"], ...rows], { header: paint.bold });
  });
}
