// Starts `tasuku-runtime serve` in a running Daytona sandbox, and waits until it answers at the
// sandbox's preview URL.
import { Type } from "@sinclair/typebox";
import type { Client } from "../../protocol/client.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import { TOKEN_HEADER } from "../../protocol/http.ts";
import { sleep } from "../../protocol/retry.ts";
import { checkReply } from "../../protocol/transport.ts";
import { DEFAULT_PORT } from "../../protocol/version.ts";
import { httpsUrlProblem } from "../address-rules.ts";
import { checkHealth } from "../health-check.ts";
import type { ProviderContext } from "../provider.ts";
import { type DaytonaApi, hasStatus } from "./api.ts";

const SESSION = "tasuku-runtime";
const Address = Type.Object({ url: Type.String() });
const Preview = Type.Object({ url: Type.String(), token: Type.String() });
const Started = Type.Object({ cmdId: Type.String() });

/** Errors that waiting won't fix. The preview proxy answers a bad token with a redirect. */
const FINAL_ERRORS = ["unauthorized", "redirected", "untrusted_certificate"];

export async function startRuntime(
  api: DaytonaApi,
  sandbox: { id: string; toolboxProxyUrl?: string | null },
  token: string,
  context: ProviderContext,
): Promise<Client> {
  const { signal } = context;
  context.progress("Starting tasuku-runtime in the sandbox");
  const proxyUrl =
    sandbox.toolboxProxyUrl ||
    checkReply(Address, (await api.sandboxes.getToolboxProxyUrl(sandbox.id, undefined, { signal })).data).url;
  const toolbox = api.toolbox(proxyUrl, sandbox.id);
  await toolbox.createSession({ sessionId: SESSION }, { signal }).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  // A retry after a lost reply is harmless: a session runs its commands in order, so the second
  // never starts while the server runs.
  const command = { command: "tasuku-runtime serve", runAsync: true };
  const { cmdId } = checkReply(Started, (await toolbox.sessionExecuteCommand(SESSION, command, { signal })).data);

  const connect = await previewConnector(api, sandbox.id, context);
  // Daytona's proxy tries an `Authorization: Bearer` value as a login to Daytona, and after enough
  // failed logins it blocks this address from its whole API.
  const client = connect({ [TOKEN_HEADER]: `Bearer ${token}` });
  for (let pause = 50; ; pause = Math.min(pause * 2, 1000)) {
    const exitCode = (await toolbox.getSessionCommand(SESSION, cmdId, { signal })).data?.exitCode;
    if (await answers(client, signal)) {
      if (await isAuthorized(client, signal)) return client;
      // The first release's server reads only `Authorization`. It takes the scheme in any case, as
      // HTTP requires, while Daytona's proxy looks for its own logins under "Bearer" alone.
      const olderClient = connect({ authorization: `bearer ${token}` });
      await olderClient.listRuns({ limit: 1, signal });
      return olderClient;
    }
    if (typeof exitCode === "number") {
      const logs = (await toolbox.getSessionCommandLogs(SESSION, cmdId, undefined, { signal })).data;
      const output = context.redact(String(logs?.stderr || logs?.output || "")).trim();
      const message = `tasuku-runtime serve exited with status ${exitCode} in the sandbox: ${output.slice(-2000)}`;
      throw new TasukuError("sandbox_failed", message, { hint: "Check that the snapshot is a tasuku-runtime image." });
    }
    await sleep(pause, signal);
  }
}

async function previewConnector(
  api: DaytonaApi,
  id: string,
  context: ProviderContext,
): Promise<(tokenHeader: Record<string, string>) => Client> {
  const { signal } = context;
  const reply = await api.sandboxes.getPortPreviewUrl(id, DEFAULT_PORT, undefined, { signal });
  const preview = checkReply(Preview, reply.data);
  context.hide(preview.token);
  const problem = httpsUrlProblem(preview.url);
  if (problem) throw new TasukuError("untrusted_host", `Daytona's preview address is not used: it ${problem}.`);
  return (tokenHeader) =>
    context.connect(preview.url, {
      ...tokenHeader,
      "x-daytona-preview-token": preview.token,
      "x-daytona-skip-preview-warning": "true",
    });
}

/** The health check needs no token, so it can't tell. */
function isAuthorized(client: Client, signal: AbortSignal): Promise<boolean> {
  return client.listRuns({ limit: 1, signal }).then(
    () => true,
    (error: unknown) => {
      if (errorCode(error) !== "unauthorized") throw error;
      return false;
    },
  );
}

function answers(client: Client, signal: AbortSignal): Promise<boolean> {
  return checkHealth(client, signal).then(
    ({ status }) => status === "ok",
    (error: unknown) => {
      if (signal.aborted || FINAL_ERRORS.includes(errorCode(error) ?? "")) throw error;
      return false;
    },
  );
}
