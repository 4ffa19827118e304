// Acquires a sandbox from a profile's provider, as a lease: a client for the sandbox, and a way to
// release it. A provider registers a clean-up step for each thing that it creates, and release runs
// those steps, also when acquiring fails halfway.
import { type Client, createClient } from "../protocol/client.ts";
import { proxyOnlyErrors } from "../protocol/egress-rules.ts";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import { noQueue } from "../protocol/queue.ts";
import type { EgressPolicy, RunRequest } from "../protocol/request.ts";
import { DEFAULT_RETRY, type RetryPolicy } from "../protocol/retry.ts";
import type { Fetch } from "../protocol/transport.ts";
import { invalid } from "../protocol/validate.ts";
import { adaptRequest } from "./adapt-request.ts";
import { connectCloudflare } from "./cloudflare.ts";
import { connectExternal } from "./external.ts";
import { decodeProfile, type ProviderName, type SandboxProfile } from "./profile.ts";
import type { Connection, PlannedRun, ProviderContext } from "./provider.ts";
import { createRedactor, redactingFetch } from "./redact.ts";
import { type SecretScope, type Secrets, secretReader } from "./secrets.ts";
import { type Submissions, trackSubmissions } from "./submissions.ts";

export interface AcquireOptions {
  /** The run's egress policy, repository, agent and `queue_seconds`. */
  run: PlannedRun;
  secrets: Secrets;
  /** Whose profile this is, as `selectProfile` reports it. Default `organization`. */
  scope?: SecretScope | undefined;
  /** The controller's own pinned image, for a Daytona profile that names none. */
  image?: string | undefined;
  signal?: AbortSignal | undefined;
  /** Default 10 minutes: Daytona may have to pull the image first. */
  acquireTimeoutMs?: number | undefined;
  retry?: Partial<RetryPolicy> | undefined;
  fetch?: Fetch | undefined;
  onProgress?: ((message: string) => void) | undefined;
  /**
   * Receives a release failure that is not thrown: one that follows an earlier error, or any in
   * `withSandbox`.
   */
  onReleaseError?: ((error: unknown) => void) | undefined;
}

export interface Lease {
  provider: ProviderName;
  /** Its `createRun` applies `adapt`, and records the run so that `release` can delete it. */
  client: Client;
  credentialMode: "INLINE" | "OUTBOUND";
  /** The cap on `timeout_seconds`, if the profile has one. */
  maxTimeoutSeconds: number | undefined;
  egress: EgressPolicy | undefined;
  adapt(request: RunRequest): RunRequest;
  /**
   * Stops and deletes the lease's runs and its sandbox, so fetch results first. It can be called
   * again, also after it failed.
   */
  release(): Promise<void>;
}

type ReleaseStep = Parameters<ProviderContext["onRelease"]>[0];

const ACQUIRE_TIMEOUT_MS = 10 * 60_000;
const RELEASE_STEP_TIMEOUT_MS = 2 * 60_000;

/** Either returns a lease, which the caller must release, or leaves nothing behind. */
export async function acquire(profile: SandboxProfile, options: AcquireOptions): Promise<Lease> {
  decodeProfile(profile);
  options.signal?.throwIfAborted();
  const steps: ReleaseStep[] = [];
  const release = releaser(steps);
  const limit = options.acquireTimeoutMs ?? ACQUIRE_TIMEOUT_MS;
  const deadline = new AbortController();
  const expired = new TasukuError("acquire_timeout", `The sandbox was not ready within ${limit / 1000} seconds.`);
  const timer = setTimeout(() => deadline.abort(expired), limit);
  const signal = options.signal ? AbortSignal.any([options.signal, deadline.signal]) : deadline.signal;
  const { context, submissions } = createContext(options, signal, steps);
  try {
    const connection = await connect(profile, context);
    signal.throwIfAborted();
    return { provider: profile.provider, ...leaseOf(connection, context, submissions), release };
  } catch (error) {
    const cause = signal.aborted ? signal.reason : error;
    clearTimeout(timer);
    await release().catch((failure: unknown) => options.onReleaseError?.(failure));
    throw cause;
  } finally {
    clearTimeout(timer);
  }
}

async function connect({ provider, config }: SandboxProfile, context: ProviderContext): Promise<Connection> {
  if (provider === "EXTERNAL_RUNTIME") return connectExternal(config, context);
  if (provider === "CLOUDFLARE_CONTAINER") return connectCloudflare(config, context);
  if (context.run.queue_seconds) throw noQueue("Daytona makes a sandbox for each attempt, and has no queue for them");
  const unenforceable = proxyOnlyErrors(context.run, "a Daytona sandbox");
  if (unenforceable.length > 0) throw invalid("The request", unenforceable, "egress_not_enforceable");
  return (await import("./daytona/sandbox.ts")).connectDaytona(config, context);
}

function createContext(
  options: AcquireOptions,
  signal: AbortSignal,
  steps: ReleaseStep[],
): { context: ProviderContext; submissions: Submissions } {
  const redactor = createRedactor();
  const read = secretReader(options.secrets, options.scope ?? "organization");
  const retry = { ...DEFAULT_RETRY, ...options.retry };
  const transport = redactingFetch(options.fetch ?? defaultFetch, redactor);
  const submissions = trackSubmissions(transport);
  const context: ProviderContext = {
    ...redactor,
    run: options.run,
    image: options.image,
    retry,
    signal,
    fetch: transport,
    readSetting: read,
    async readSecret(name) {
      const value = await read(name);
      redactor.hide(value);
      return value;
    },
    connect: (url, headers) => createClient({ url, headers, retry, fetch: submissions.fetch }),
    onRelease: (step) => void steps.push(step),
    progress: (message) => options.onProgress?.(message),
  };
  return { context, submissions };
}

/**
 * Plain HTTP is only used for a Worker on loopback. Bun would send even that request, with its
 * token, to `HTTP_PROXY`.
 */
const defaultFetch: Fetch = (url, init) => fetch(url, { ...init, ...(url.startsWith("http:") && { proxy: false }) });

function leaseOf(
  connection: Connection,
  context: ProviderContext,
  submissions: Submissions,
): Omit<Lease, "provider" | "release"> {
  const { client, credentialMode, maxTimeoutSeconds, shared } = connection;
  const adapt = (request: RunRequest): RunRequest => adaptRequest(request, context.run, connection);
  context.onRelease(async (signal) => {
    const ids = await submissions.close();
    if (shared) await Promise.all(ids.map((id) => client.deleteRun(id, { signal })));
  });
  const createRun: Client["createRun"] = async (request, options) => {
    for (const value of [...Object.values(request.secrets ?? {}), request.repository?.token ?? ""]) context.hide(value);
    return submissions.createRun(client, adapt(request), options);
  };
  return { client: { ...client, createRun }, credentialMode, maxTimeoutSeconds, egress: context.run.egress, adapt };
}

/**
 * Runs the steps in reverse order, each with its own timeout. A step that fails is kept for the
 * next call.
 */
function releaser(steps: ReleaseStep[]): () => Promise<void> {
  let running: Promise<void> | undefined;
  const run = async (): Promise<void> => {
    const failures: string[] = [];
    for (const step of steps.splice(0).reverse()) {
      try {
        await step(AbortSignal.timeout(RELEASE_STEP_TIMEOUT_MS));
      } catch (error) {
        steps.unshift(step);
        failures.push(errorMessage(error));
      }
    }
    if (failures.length > 0) throw new TasukuError("release_failed", `The sandbox was not released. ${failures[0]}`);
  };
  return () => {
    running ??= run().finally(() => {
      running = undefined;
    });
    return running;
  };
}
