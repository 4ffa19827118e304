// The EXTERNAL_RUNTIME provider: connects to a server that the user operates.
import { TasukuError } from "../protocol/errors.ts";
import { requireFreeSlot } from "./health-check.ts";
import type { ExternalConfig } from "./profile.ts";
import type { Connection, ProviderContext } from "./provider.ts";
import { renderHeader } from "./secrets.ts";

export async function connectExternal(config: ExternalConfig, context: ProviderContext): Promise<Connection> {
  const authorization = await renderHeader(config.auth_header_template, context.readSecret);
  // The credential may be written in the template itself, so hide everything after the scheme's
  // name.
  context.hide(authorization.trim().replace(/^\S+ +/, ""));
  const client = context.connect(config.base_url, { authorization });
  const { credential_modes = [] } = await requireFreeSlot(client, config.base_url, context);
  const { credential_mode: credentialMode = "INLINE" } = config;
  // Any server accepts OUTBOUND, but an older or unconfined one gives the run the real secrets.
  if (credentialMode === "OUTBOUND" && !credential_modes.includes("OUTBOUND")) {
    const message = `The profile asks for credential_mode OUTBOUND, but ${new URL(config.base_url).origin} can't keep secrets out of a run.`;
    const hint = "Update that server, and run it with isolation enforce.";
    throw new TasukuError("credential_mode_unsupported", message, { hint, kind: "refused" });
  }
  return { client, credentialMode, maxTimeoutSeconds: config.timeout_minutes * 60, shared: true };
}
