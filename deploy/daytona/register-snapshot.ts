#!/usr/bin/env -S bun --no-env-file
// Registers an image with Daytona as the snapshot that a profile names, with that profile's resources.
import { readDocument } from "../../runtime/files/read-document.ts";
import { TasukuError, toTasukuError } from "../../runtime/protocol/errors.ts";
import { DEFAULT_RETRY } from "../../runtime/protocol/retry.ts";
import { createDaytonaApi } from "../../runtime/providers/daytona/api.ts";
import { registerSnapshot } from "../../runtime/providers/daytona/snapshot.ts";
import { decodeProfile } from "../../runtime/providers/profile.ts";
import { createRedactor, redactingFetch } from "../../runtime/providers/redact.ts";
import { secretReader } from "../../runtime/providers/secrets.ts";

const USAGE = "Usage: DAYTONA_API_KEY=... bun deploy/daytona/register-snapshot.ts PROFILE_FILE IMAGE";
const TIMEOUT_MS = 30 * 60_000;

async function register([file, image, ...rest]: string[]): Promise<void> {
  if (!file || !image || rest.length > 0) throw new TasukuError("usage", USAGE, { kind: "usage" });
  const { provider, config } = await readDocument(file, decodeProfile);
  if (provider !== "DAYTONA") throw new TasukuError("usage", `${file} is not a DAYTONA profile.`, { kind: "usage" });
  const key = await secretReader({ organization: process.env }, "organization")("DAYTONA_API_KEY");
  const redactor = createRedactor();
  redactor.hide(key);
  const transport = redactingFetch(fetch, redactor);
  const api = createDaytonaApi({ apiUrl: config.api_url, key, fetch: transport, retry: DEFAULT_RETRY });
  console.error("Waiting for the snapshot. Pulling a new image can take several minutes.");
  console.log(`${await registerSnapshot(api, config, image, AbortSignal.timeout(TIMEOUT_MS))} is active.`);
}

await register(process.argv.slice(2)).catch((thrown: unknown) => {
  const { message, hint, kind } = toTasukuError(thrown);
  console.error(hint ? `${message} ${hint}` : message);
  process.exitCode = kind === "usage" ? 2 : 1;
});
