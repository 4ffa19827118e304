// The CLOUDFLARE_CONTAINER provider: connects to the user's own Worker (deploy/cloudflare).
import { TasukuError } from "../protocol/errors.ts";
import { httpsUrlProblem } from "./address-rules.ts";
import { requireFreeSlot } from "./health-check.ts";
import type { CloudflareConfig } from "./profile.ts";
import type { Connection, ProviderContext } from "./provider.ts";

/** On `POST /v1/runs` to the Worker: which class of container the run gets. */
export const INSTANCE_CLASS_HEADER = "tasuku-instance-class";

const LOCAL_WORKER = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\]):\d+\/?$/;

/** The Worker starts a container when it is given a run, and destroys it when that run ends or is deleted. */
export async function connectCloudflare(config: CloudflareConfig, context: ProviderContext): Promise<Connection> {
  const url = await context.readSetting("TASUKU_CONTROLLER_URL");
  const problem = LOCAL_WORKER.test(url) ? undefined : httpsUrlProblem(url);
  if (problem) throw new TasukuError("invalid_url", `TASUKU_CONTROLLER_URL ${problem}.`, { kind: "usage" });
  const client = context.connect(url, {
    authorization: `Bearer ${await context.readSecret("TASUKU_CONTROLLER_TOKEN")}`,
    [INSTANCE_CLASS_HEADER]: config.instance_class,
  });
  await requireFreeSlot(client, url, context);
  return { client, credentialMode: "OUTBOUND", shared: true };
}
