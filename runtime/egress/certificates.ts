// Which certificate authorities a run's tools trust, and the variables that tell them.
import { existsSync, readFileSync } from "node:fs";

export const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];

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
 * The system's authorities and those in `extraCaFiles`, in PEM form. For most tools a CA file
 * replaces the system's, so it must contain those too.
 */
export async function trustedAuthorities(extraCaFiles: string[]): Promise<string> {
  const system = SYSTEM_BUNDLES.find(existsSync);
  const known = system ? readFileSync(system, "utf8") : (await import("node:tls")).rootCertificates.join("\n");
  const text = extraCaFiles.map((file) => readFileSync(file, "utf8")).join("\n");
  // Only the certificates: the operator's file may hold a private key too.
  const extra = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return [known, ...extra, ""].join("\n");
}

export function certificateVariables(bundle: string | undefined): Record<string, string> {
  return bundle === undefined ? {} : Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle]));
}
