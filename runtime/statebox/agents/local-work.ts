// What a turn on this machine can be asked to do. The fields that a run's request has too mean the same.

import { Type } from "@sinclair/typebox";
import { usageError } from "../../protocol/errors.ts";
import { RunRequest } from "../../protocol/request.ts";
import { OneOf, Strict } from "../../protocol/schema.ts";
import { withConfinement } from "../confine/choose.ts";
import { confineFields } from "../confine/request.ts";
import { realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { PERMISSIONS } from "./options.ts";

const { command, agent, env, secrets, timeout_seconds } = RunRequest.properties;

export const LocalWork = Strict({
  command,
  agent,
  permissions: Type.Optional(OneOf(...PERMISSIONS)),
  env,
  secrets,
  timeout_seconds,
  ...confineFields,
});
export type LocalWork = typeof LocalWork.static;

/** Called before anything is created. Returns the project to do the work with, which may confine it. */
export async function checkLocalWork(project: Project, work: LocalWork, sandbox?: Sandbox): Promise<Project> {
  if ((work.command === undefined) === (work.agent === undefined))
    throw usageError("Give either a command or an agent.");
  if (work.permissions && !work.agent) throw usageError("--permissions needs --agent.");
  const own = [
    "SANDBOX_ID",
    "SANDBOX_DB_PATH",
    "SANDBOX_ATTEMPT",
    ...realDatabases(project).flatMap(({ variables }) => variables),
  ];
  const taken = Object.keys({ ...work.env, ...work.secrets }).find((name) => own.includes(name));
  if (taken) throw usageError(`${taken} is set by the sandbox, so --env and --secret can't name it.`);
  if (work.agent) (await import("./run-agent.ts")).findLocalAgent(work.agent, work.env?.PATH ?? process.env.PATH);
  const prepared = await withConfinement(project, work, sandbox);
  if (prepared.access && work.permissions)
    throw usageError("A confined agent has every permission, so leave out --permissions.");
  return prepared;
}
