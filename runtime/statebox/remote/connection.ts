// The steps of a turn on another machine: upload the sandbox's state, follow the run, download its result. The front
// end provides the connection, because it holds the user's tokens and shows the run.
import type { Client } from "../../protocol/client.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import type { Run } from "../../protocol/run.ts";
import { uploadRepositoryParts } from "../../transfer/repository-parts.ts";
import type { Transfer } from "../../transfer/transfer.ts";
import type { Context } from "../context.ts";
import type { Project } from "../project.ts";
import type { RemoteHost } from "./remote-turn.ts";
import { withoutOutputWarnings } from "./returned-databases.ts";
import { fetchResult, sendSandbox, type Trip } from "./round-trip.ts";

export interface Host {
  /** The profile's name, or the server's address. */
  name: string;
  /** Holds a sandbox for as long as `work` takes. Aborting gives it up at once. */
  use<T>(
    request: RunRequest,
    context: Pick<Context, "signal" | "reporter">,
    work: (client: Client) => Promise<T>,
  ): Promise<T>;
}

export interface RunDisplay extends Disposable {
  /** Starts the run, and shows it until it has finished. A first interrupt cancels it. */
  follow(client: Client, request: RunRequest): Promise<Run>;
  showOutcome(run: Run): void;
}

export interface Connection {
  host: Host;
  /** What to send of the repository besides its commits. */
  parts: Parameters<typeof uploadRepositoryParts>[2];
  /** Uploads the user's own files that the request names. */
  uploadInputs(transfer: Transfer, request: RunRequest): Promise<void>;
  /** The run's output is also written to the file `log`. */
  openDisplay(id: string, log: string): RunDisplay;
  onInterrupt(handler: () => void): Disposable;
}

export interface RemoteHooks {
  /** Called before anything is created. */
  connect(project: Project): Promise<Connection>;
}

export function remoteHost(connection: Connection): RemoteHost {
  const { host, onInterrupt } = connection;
  let firstUpload: Promise<unknown> | undefined;

  /** Of several attempts, one goes first. The others then find its bundle made, and on one server its uploads too. */
  const uploadInTurn = async (project: Project, trip: Trip, transfer: Transfer): Promise<RunRequest> => {
    if (firstUpload) await firstUpload;
    const uploading = upload(project, trip, transfer, connection);
    firstUpload ??= uploading.catch(() => {});
    return await uploading;
  };

  const run = async (project: Project, trip: Trip, log: string): Promise<Run> => {
    project.signal.throwIfAborted();
    // Until the run starts there is no work to keep, and Ctrl-C just gives the host's sandbox back.
    const stop = new AbortController();
    const { signal } = stop;
    const giveUp = (): void => stop.abort(new TasukuError("interrupted", "Stopped, with no result."));
    using beforeRun = onInterrupt(giveUp);
    return await host.use(trip.asked, { signal, reporter: project.reporter }, async (client) => {
      const transfer = { client, progress: project.reporter.progress, signal };
      const request = await uploadInTurn(project, trip, transfer);
      signal.throwIfAborted();
      beforeRun[Symbol.dispose]();

      // From here on there is work to keep, so only a second Ctrl-C gives it up.
      let interrupts = 0;
      using _ = onInterrupt(() => ++interrupts > 1 && giveUp());
      using display = connection.openDisplay(trip.sandbox.id, log);
      const finished = withoutOutputWarnings(await followOnAnyServer(project, client, request, display));
      display.showOutcome(finished);
      await fetchResult(project, finished, trip.folder, transfer);
      return finished;
    });
  };
  return { name: host.name, run };
}

async function upload(project: Project, trip: Trip, transfer: Transfer, connection: Connection): Promise<RunRequest> {
  const request = await sendSandbox(project, trip, transfer);
  await connection.uploadInputs(transfer, request);
  const ref = trip.sent?.head_commit ?? trip.sandbox.base_commit;
  const parts = await uploadRepositoryParts(transfer, { folder: project.top, ref }, connection.parts);
  request.repository &&= { ...request.repository, ...parts };
  return request;
}

/** The user did not ask for the conversation to be kept, so a server that can't do that may still run the agent. */
async function followOnAnyServer(
  project: Project,
  client: Client,
  request: RunRequest,
  display: RunDisplay,
): Promise<Run> {
  try {
    return await display.follow(client, request);
  } catch (error) {
    if (errorCode(error) !== "server_too_old" || !request.agent?.keep_session) throw error;
    const { keep_session: _, ...agent } = request.agent;
    const run = await display.follow(client, { ...request, agent });
    const message = "The server is too old to keep the agent's conversation, so --continue will start a new one.";
    project.reporter.warn({ code: "conversation_not_resumed", message });
    return run;
  }
}
