// Makes the tools in a run trust the operator's extra certificate authority (EXTRA_CA_FILE), and the platform's.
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

/**
 * For most tools a CA file replaces the system's authorities, so the file must contain those too.
 */
export async function writeCaBundle(workspace: Workspace, extraCaFiles: string[]): Promise<string> {
  const system = SYSTEM_BUNDLES.find(existsSync);
  const known = system ? readFileSync(system, "utf8") : (await import("node:tls")).rootCertificates.join("\n");
  // Only the certificates: the operator's file may hold a private key too.
  const given = extraCaFiles.map((file) => readFileSync(file, "utf8")).join("\n");
  const extra = given.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
  const path = join(workspace.root, "certificates.pem");
  const bundle = [known, ...(extra ?? []), ""].join("\n");
  // An unchanged file is not rewritten, so that a server can still start on a full disk and free
  // some space.
  if (!existsSync(path) || readFileSync(path, "utf8") !== bundle) writeFileAtomic(path, bundle);
  return path;
}

export function certificateVariables(bundle: string | undefined): Record<string, string> {
  return bundle === undefined ? {} : Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle]));
}
