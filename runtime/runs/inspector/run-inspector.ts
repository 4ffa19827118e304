// Starts the inspector process for one job, confined and within a time and size limit, and
// validates its reply.

import { mkdirSync } from "node:fs";
import type { Static, TSchema } from "@sinclair/typebox";
import { databaseSites, siteDatabases } from "../../changes/database-sites.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { trustedCheckout } from "../../git/run-checkout.ts";
import { selfCommand } from "../../process/self.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { parseJson } from "../../protocol/transport.ts";
import { fieldErrors } from "../../protocol/validate.ts";
import type { Engine } from "../engine.ts";
import { copiedBaseline, forkPath, plannedDatabases } from "../lifecycle/databases.ts";
import { inheritedVariables } from "../lifecycle/environment.ts";
import { borrowedObjects } from "../storage/mirrors.ts";
import type { RunPaths } from "../storage/paths.ts";
import type { RunEntry, RunPlan } from "../storage/run-record.ts";
import { FailureReply, type FileJob, Inspection, type InspectorJob } from "./job.ts";

const MAX_REPLY_BYTES = 48 * 1024 * 1024;
const MAX_STDERR_BYTES = 2000;

export async function runInspector(
  engine: Engine,
  entry: RunEntry,
  plan: RunPlan,
  { signal, ...task }: Omit<InspectorJob, "site" | "databaseFolder"> & { signal?: AbortSignal },
): Promise<Inspection> {
  const { paths } = entry;
  const site = siteOf(engine, entry, plan);
  const baselines = [...databaseSites(site).values()].map(({ baseline }) => baseline);
  const access = {
    read: [...borrowedObjects(engine.workspace, plan), ...baselines],
    write: [paths.inspection, paths.worktree, ...(baselines.length > 0 ? [paths.database] : [])],
  };
  const job = { ...task, site, databaseFolder: paths.database };
  return callInspector(engine, paths, { job, access, schema: Inspection, signal });
}

interface InspectorCall<Reply> {
  job: InspectorJob | FileJob;
  access: { read: string[]; write: string[] };
  schema: Reply;
  signal: AbortSignal | undefined;
}

export async function callInspector<Reply extends TSchema>(
  engine: Engine,
  paths: RunPaths,
  { job, access, schema, signal }: InspectorCall<Reply>,
): Promise<Static<Reply>> {
  const { finalizeSeconds } = engine.settings;
  const stop = new AbortController();
  const timedOut = new TasukuError(
    "inspection_timed_out",
    `Reading the run's changes took more than ${finalizeSeconds} seconds.`,
  );
  const deadline = setTimeout(() => stop.abort(timedOut), finalizeSeconds * 1000);
  const stdout: Buffer[] = [];
  let bytes = 0;
  let stderr = "";
  try {
    mkdirSync(paths.inspectorTmp, { recursive: true });
    const launcher = await engine.launchers.acquire(access);
    const exit = await launcher
      .run({
        argv: selfCommand("inspector"),
        cwd: paths.inspection,
        env: {
          ...inheritedVariables([]),
          HOME: paths.inspectorTmp,
          TMPDIR: paths.inspectorTmp,
          BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
        },
        stdin: JSON.stringify(job),
        signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
        onOutput(stream, chunk) {
          bytes += chunk.length;
          if (bytes > MAX_REPLY_BYTES)
            stop.abort(new TasukuError("diff_too_large", `The diff is larger than ${MAX_REPLY_BYTES} bytes.`));
          else if (stream === "stdout") stdout.push(Buffer.from(chunk));
          else stderr = (stderr + Buffer.from(chunk).toString()).slice(0, MAX_STDERR_BYTES);
        },
      })
      .finally(launcher.close);
    signal?.throwIfAborted();
    stop.signal.throwIfAborted();
    const reply = parseJson(Buffer.concat(stdout));
    if (fieldErrors(FailureReply, reply).length === 0) {
      const { code, message } = (reply as typeof FailureReply.static).error;
      throw new TasukuError(code, message);
    }
    if (fieldErrors(schema, reply).length > 0) {
      const how = exit.signal ?? `exit status ${exit.code}`;
      throw new TasukuError("inspection_failed", `Reading the run's changes ended with ${how}. ${stderr}`.trim());
    }
    return reply;
  } finally {
    clearTimeout(deadline);
  }
}

function siteOf({ blobs, settings, workspace }: Engine, { run, paths }: RunEntry, plan: RunPlan): InspectorJob["site"] {
  const planned = [...plannedDatabases(plan)];
  const sites = planned.map(([name, database]) => {
    const baseline = database.path === null ? blobs.path(database.sha256) : copiedBaseline(paths, name);
    return [name, { baseline, fork: forkPath(paths, name, database) }] as const;
  });
  return {
    checkout: trustedCheckout(paths.worktree, paths.trustedGit),
    baseCommit: run.base_commit,
    // A database in the worktree is left out of the file diff: its changes are reported as rows,
    // and it is saved as an artifact.
    exclude: planned.flatMap(([, { path }]) => (path === null ? [] : withSidecars(path))),
    untouched: plan.placed ?? [],
    hasSubmodules: plan.has_submodules ?? false,
    hasLfs: plan.has_lfs ?? false,
    submoduleObjects: borrowedObjects(workspace, { ...plan, mirror: null }),
    ignored: plan.cached ?? [],
    ...siteDatabases(new Map(sites)),
    samples: plan.samples,
    maxFileBytes: settings.maxFileBytes,
  };
}
