// The rules for a request's `from` that a schema can't express.
import type { RunRequest } from "./request.ts";
import type { Report } from "./validate.ts";

export function checkFrom({ from, agent, repository, database, databases = {} }: RunRequest, report: Report): void {
  const hasSession = from?.run !== undefined || from?.session !== undefined;
  report("/agent/resume", agent?.resume && !hasSession && "needs from.run or from.session");
  if (!from) return;

  const given = Object.entries(from).filter(([, value]) => value !== undefined);
  report("/from", given.length === 0 && "needs a run, or at least one of its artifacts");
  if (from.run !== undefined) {
    for (const [field] of given) report(`/from/${field}`, field !== "run" && "can't be given with run");
    return;
  }
  report("/from/base", from.base && !repository && "needs the first run's repository");
  report("/from/database", from.database && !database && "needs the first run's database");
  report("/from/session", from.session && !agent?.resume && "goes with agent.resume");
  for (const name of Object.keys(from.databases ?? {})) {
    report(`/from/databases/${name}`, !Object.hasOwn(databases, name) && "names no entry of databases");
  }
}
