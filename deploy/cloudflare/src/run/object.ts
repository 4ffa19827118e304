// The Durable Object of one run. It owns the run's container and journal, and holds the run's
// secrets in memory. Cloudflare may restart it at any time, so every entry point resumes an
// unfinished run from the journal.

import { DurableObject } from "cloudflare:workers";
import { type Credential, secretWarnings } from "../../../../runtime/egress/outbound/credentials.ts";
import { type Decision, decide, type OutboundRequest } from "../../../../runtime/egress/outbound/decide.ts";
import type { Client } from "../../../../runtime/protocol/client.ts";
import { countEgress } from "../../../../runtime/protocol/egress-lines.ts";
import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import { originOf } from "../../../../runtime/protocol/follow-up.ts";
import { normalizeHost } from "../../../../runtime/protocol/hosts.ts";
import { admittedRun, endWait } from "../../../../runtime/protocol/queue.ts";
import {
  DEFAULT_OUTPUT_BYTES,
  DEFAULT_TIMEOUT_SECONDS,
  type RunRequest,
} from "../../../../runtime/protocol/request.ts";
import { isFinished, newRun, type Run, type RunState } from "../../../../runtime/protocol/run.ts";
import { runCounts } from "../../../../runtime/protocol/run-counts.ts";
import { type RunAddress, registry } from "../durable-objects.ts";
import { errorReply, logError, runNotFound } from "../errors.ts";
import { policyOf, withPlaceholders } from "../outbound/policy.ts";
import { readSettings } from "../settings.ts";
import { deleteBelow } from "../store/objects.ts";
import { runPrefix } from "./archive.ts";
import { attemptRun, GRACE_MS } from "./attempt.ts";
import { containerClient, INACTIVITY_MS } from "./container.ts";
import { answerRun } from "./handlers.ts";
import { Journal } from "./journal.ts";

/**
 * Cloudflare evicts an object that gets no requests, even while its container is busy. The alarm
 * keeps it alive.
 */
const ALARM_MS = 15_000;

/** One run and its container. */
export class RunObject extends DurableObject {
  #journal: Journal | undefined;
  #credentials: Credential[] = [];
  #work: Promise<void> | undefined;
  #abandon = new AbortController();
  #grace: ReturnType<typeof setTimeout> | undefined;

  constructor(ctx: DurableObjectState, env: Cloudflare.Env) {
    super(ctx, env);
    this.#journal = Journal.open(ctx.storage);
    // The inactivity timeout is lost when the object restarts.
    if (ctx.container?.running) ctx.container.setInactivityTimeout(INACTIVITY_MS).catch(() => {});
  }

  async start(
    address: RunAddress,
    id: string,
    request: RunRequest,
    isQueued = false,
    artifactKeys?: Record<string, string>,
  ): Promise<void> {
    const { containerRequest, credentials } = withPlaceholders(request);
    const timeout = Math.min(
      request.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS,
      readSettings(this.env).maxTimeoutSeconds,
    );
    this.#credentials = credentials;
    this.#journal = Journal.create(this.ctx.storage, {
      version: 1,
      address,
      run: { ...admittedRun(id, request, isQueued), warnings: secretWarnings(request) },
      policy: policyOf(request),
      containerToken: crypto.randomUUID() + crypto.randomUUID(),
      deadline: Date.now() + timeout * 1000,
      maxOutputBytes: request.max_output_bytes ?? DEFAULT_OUTPUT_BYTES,
      hadCredentials: credentials.length > 0,
      submitted: false,
      origin: originOf(request),
      artifactKeys,
    });
    this.#ensureRunning(containerRequest);
    await this.ctx.storage.setAlarm(Date.now() + ALARM_MS);
  }

  override async alarm(): Promise<void> {
    if (!this.#journal || isFinished(this.#journal.record.run.state)) return;
    await this.ctx.storage.setAlarm(Date.now() + ALARM_MS);
    this.#ensureRunning();
  }

  override async fetch(request: Request): Promise<Response> {
    this.#ensureRunning();
    const journal = this.#journal;
    if (!journal) return errorReply(runNotFound());
    const run = { journal, store: this.env.STORE, live: () => this.#live(), cancel: () => this.#cancel(journal) };
    return answerRun(request, run).catch(errorReply);
  }

  /** Makes a queued run ask the registry for its slot now. */
  wake(): void {
    this.#ensureRunning();
    this.#journal?.update({});
  }

  /** Undefined once the run has been removed. */
  state(): RunState | undefined {
    this.#ensureRunning();
    return this.#journal?.record.run.state;
  }

  /** An `EarlierRun` as JSON, or undefined once the run has been removed. */
  asEarlierRun(): string | undefined {
    const record = this.#journal?.record;
    return record && JSON.stringify({ run: record.run, origin: record.origin });
  }

  authorize(request: OutboundRequest): Decision {
    this.#ensureRunning();
    const journal = this.#journal;
    if (!journal || journal.outcome) return { allowed: false, reason: "The run has ended." };
    const decision = decide(journal.record.policy, this.#credentials, request);
    recordEgress(journal, new URL(request.url), decision.allowed);
    return decision;
  }

  async remove(address: RunAddress): Promise<void> {
    this.#ensureRunning();
    this.#abandon.abort(cancelled());
    this.wake();
    await this.#work;
    await this.#destroyContainer();
    const journal = this.#journal;
    this.#journal = undefined;
    await journal?.remove();
    await deleteBelow(this.env.STORE, runPrefix(address));
  }

  #live(): Client | undefined {
    const { container } = this.ctx;
    const journal = this.#journal;
    if (!container || !journal?.record.submitted || journal.outcome) return undefined;
    return containerClient(container, journal.record.containerToken);
  }

  #cancel(journal: Journal): void {
    const { record } = journal;
    if (journal.outcome) return;
    journal.update({ stop: record.stop ?? "cancelled" });
    if (!record.submitted) return void this.#abandon.abort(cancelled());
    this.#grace ??= setTimeout(() => this.#abandon.abort(cancelled()), GRACE_MS);
    // A failed cancel request is ignored: the events will say how the run ended.
    this.#live()
      ?.cancelRun(record.run.id, { signal: this.#abandon.signal })
      .catch(() => {});
  }

  /**
   * Starts or resumes the work on an unfinished run, unless it is under way. After a failure, the
   * next alarm tries again.
   */
  #ensureRunning(request?: RunRequest): void {
    const journal = this.#journal;
    if (this.#work || !journal || isFinished(journal.record.run.state)) return;
    this.#work = this.#runToEnd(journal, request)
      .catch((error: unknown) =>
        logError("Finishing a run failed, and will be retried", error, { id: journal.record.run.id }),
      )
      .finally(() => {
        this.#work = undefined;
      });
    this.ctx.waitUntil(this.#work);
  }

  async #runToEnd(journal: Journal, request: RunRequest | undefined): Promise<void> {
    const outcome = journal.outcome ?? (await this.#attempt(journal, request));
    journal.outcome = outcome;
    this.#credentials = [];
    clearTimeout(this.#grace);
    await this.#destroyContainer();
    endWait(journal.record.run);
    const run = finishedRun(journal.record.run, outcome);
    await registry(this.env).finish(journal.record.address.key, run.state, runCounts(run));
    journal.update({ run });
    journal.addEvent({ type: "state", state: run.state });
    journal.addEvent({ type: "end", run });
  }

  async #attempt(journal: Journal, request: RunRequest | undefined): Promise<Run> {
    const { container, exports } = this.ctx;
    if (!container) {
      const error = {
        code: "container_unavailable",
        message: "This Worker was deployed without its containers.",
      } as const;
      return { ...newRun(journal.record.run.id), state: "failed", error };
    }
    const outbound = exports.Outbound({ props: journal.record.address });
    const settings = readSettings(this.env);
    const holdsSlot = async (): Promise<boolean> => registry(this.env).holdsSlot(journal.record.address.key);
    return attemptRun(
      { container, outbound, journal, store: this.env.STORE, settings, holdsSlot, abandon: this.#abandon },
      request,
    );
  }

  async #destroyContainer(): Promise<void> {
    if (this.ctx.container?.running) await this.ctx.container.destroy();
  }
}

function cancelled(): TasukuError {
  return new TasukuError("cancelled", "The run was cancelled.");
}

function recordEgress(journal: Journal, url: URL, allowed: boolean): void {
  const { run } = journal.record;
  const host = normalizeHost(url.hostname).slice(0, 255);
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const change = countEgress(run, { host, port, allowed });
  if (change === "added") journal.addEvent({ type: "egress", host, port, allowed });
  if (change !== "unchanged") journal.update({ run });
}

/**
 * Times, labels and egress come from the controller, not from the container. Starting the container counts
 * as preparation.
 */
function finishedRun({ created_at, labels, queued_ms, egress, warnings, checks }: Run, outcome: Run): Run {
  const total = Math.max(0, Date.now() - Date.parse(created_at));
  const { setup, command, finalize, checks: checking = 0 } = outcome.timings_ms;
  const { labels: _labels, queued_ms: _waited, queued_until: _until, ...reported } = outcome;
  const prepare = Math.max(0, total - (queued_ms ?? 0) - setup - command - finalize - checking);
  return {
    ...(checks && { checks }),
    ...reported,
    ...(labels && { labels }),
    ...(queued_ms !== undefined && { queued_ms }),
    created_at,
    finished_at: new Date().toISOString(),
    timings_ms: { ...outcome.timings_ms, prepare, total },
    egress,
    warnings: [...warnings, ...outcome.warnings],
  };
}
