// The same task in several sandboxes at once, all from one state, here or on another machine.

import { Type } from "@sinclair/typebox";
import { toTasukuError } from "../../protocol/errors.ts";
import { RunRequest } from "../../protocol/request.ts";
import { CodeField, Nullable, Strict } from "../../protocol/schema.ts";
import type { LocalHooks } from "../agents/local-turn.ts";
import { checkLocalWork, LocalWork } from "../agents/local-work.ts";
import { MAX_ATTEMPTS } from "../agents/options.ts";
import { type Placement, sourceOfTurn } from "../agents/turn-sandbox.ts";
import { takeTurnOrLeaveNothing } from "../agents/unstarted.ts";
import type { Reporter } from "../context.ts";
import type { Snapshot } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { type RemoteHooks, remoteHost } from "../remote/connection.ts";
import { takeRemoteTurn } from "../remote/remote-turn.ts";
import { madeUpName, sharedStart } from "../sandboxes/create.ts";
import type { Finalized } from "../sandboxes/finalize.ts";
import { attemptIds } from "./attempt-names.ts";
import { defineOperation } from "./operation.ts";
import { creationFields } from "./schemas.ts";
import { detailsOf, SandboxDetails } from "./show.ts";

const Attempt = Type.Object({
  id: Type.String(),
  attempt: Type.Integer(),
  sandbox: Nullable(SandboxDetails),
  error: Nullable(
    Type.Object(
      { code: CodeField, message: Type.String(), hint: Nullable(Type.String()) },
      { description: "Why it has no result. A command that ran and failed is no error" },
    ),
  ),
});
export type Attempt = typeof Attempt.static;

export interface AttemptHooks extends Pick<LocalHooks, "watch"> {
  /** Called once for each attempt, in order, before any starts. */
  reporterFor(id: string): Reporter;
  onEnd?(attempt: Attempt): void;
}

const attemptFields = { ...creationFields, attempts: Type.Integer({ minimum: 1, maximum: MAX_ATTEMPTS }) };
const AttemptsInput = Strict(attemptFields);
const output = Type.Object({ name: Type.String(), attempts: Type.Array(Attempt) });

export const localAttemptsOperation = defineOperation({
  input: Strict({ ...attemptFields, work: LocalWork }),
  output,
  readOnly: false,
  async run(opened, { work, ...input }, hooks: AttemptHooks) {
    const project = await checkLocalWork(opened, work, await sourceOfTurn(opened, input));
    return await runAttempts(project, input, hooks, (own, placement) => {
      const onStartFailure = (error: unknown): void => own.reporter.warn(toTasukuError(error));
      return takeTurnOrLeaveNothing(own, placement, work, { watch: hooks.watch, onStartFailure });
    });
  },
});

export const remoteAttemptsOperation = defineOperation({
  input: Strict({ ...attemptFields, request: RunRequest }),
  output,
  readOnly: false,
  async run(project, { request, ...input }, hooks: AttemptHooks & RemoteHooks) {
    const host = remoteHost(await hooks.connect(project));
    return await runAttempts(
      project,
      input,
      hooks,
      (own, placement) => takeRemoteTurn(own, placement, request, host),
      "vacuum",
    );
  },
});

async function runAttempts(
  project: Project,
  { attempts: count, name = madeUpName(), ...creation }: typeof AttemptsInput.static,
  { reporterFor, onEnd }: AttemptHooks,
  takeTurn: (project: Project, placement: Placement) => Promise<Finalized>,
  method: Snapshot["method"] = "pages",
): Promise<typeof output.static> {
  const ids = attemptIds(name, count);
  const start = await sharedStart(project, ids, creation, method);
  // One handler serves them all. Each command has a process group of its own, which the project's signal ends.
  using _ = project.processSignals?.defer();
  const attempt = async (id: string, index: number): Promise<Attempt> => {
    const own = { ...project, reporter: reporterFor(id), processSignals: undefined, stdio: undefined };
    const result: Attempt = { id, attempt: index + 1, sandbox: null, error: null };
    try {
      const { sandbox } = await takeTurn(own, { ...creation, name: id, start, attempt: index + 1 });
      result.sandbox = detailsOf(project, sandbox);
    } catch (error) {
      const { code, message, hint = null } = toTasukuError(error);
      result.error = { code, message, hint };
    }
    onEnd?.(result);
    return result;
  };
  return { name, attempts: await Promise.all(ids.map(attempt)) };
}
