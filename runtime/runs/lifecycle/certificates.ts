import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import type { Workspace } from "../storage/workspace.ts";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
  "GIT_SSL_CAINFO",
  "CURL_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
  "CODEX_CA_CERTIFICATE",
];

/** Most tools take a file in place of the system's authorities, not beside them, so the file holds both. */
export async function writeCaBundle(workspace: Workspace, extraCaFile: string): Promise<string> {
  const system = SYSTEM_BUNDLES.find(existsSync);
  const known = system ? readFileSync(system, "utf8") : (await import("node:tls")).rootCertificates.join("\n");
  // Only the certificates: the operator's file may hold a private key too.
  const extra = readFileSync(extraCaFile, "utf8").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  const path = join(workspace.root, "certificates.pem");
  const bundle = [known, ...(extra ?? []), ""].join("\n");
  // Not written again, so that a server can start on a full disk and make room.
  if (!existsSync(path) || readFileSync(path, "utf8") !== bundle) writeFileAtomic(path, bundle);
  return path;
}

export function certificateVariables(bundle: string | undefined): Record<string, string> {
  return bundle === undefined ? {} : Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle]));
}
