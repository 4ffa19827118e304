// The EXTERNAL_RUNTIME provider: connects to a server that the user operates.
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
  await requireFreeSlot(client, config.base_url, context);
  return { client, credentialMode: "INLINE", maxTimeoutSeconds: config.timeout_minutes * 60, shared: true };
}
