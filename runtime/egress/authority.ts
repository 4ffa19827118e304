// A certificate authority that exists for one run. Only that run trusts it, and its key can't be
// exported from the memory of the process that made it.
import "reflect-metadata";
import { KeyObject } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
/** With a `*.suffix` pattern, a run can ask for any number of names. */
const MAX_KEPT_CERTIFICATES = 256;

export interface Authority {
  /** In PEM form. */
  certificate: string;
  /** What a TLS server needs to answer as `host`, which is a name or an address. */
  contextFor(host: string): Promise<SecureContext>;
}

export async function createAuthority(): Promise<Authority> {
  const keys = await crypto.subtle.generateKey(ALGORITHM, false, ["sign", "verify"]);
  const hostKeys = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const hostKey = KeyObject.from(hostKeys.privateKey).export({ type: "pkcs8", format: "pem" });
  const validity = { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + 365 * DAY_MS) };
  // Strict verifiers, such as Python's since 3.13, require the key usages and key identifiers.
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity,
    name: `CN=tasuku-runtime ${crypto.randomUUID()}`,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });

  const issue = async (host: string): Promise<SecureContext> => {
    const certificate = await x509.X509CertificateGenerator.create({
      ...validity,
      subject: "O=tasuku-runtime",
      issuer: root.subject,
      publicKey: hostKeys.publicKey,
      signingKey: keys.privateKey,
      signingAlgorithm: ALGORITHM,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
        await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
      ],
    });
    return createSecureContext({ key: hostKey, cert: certificate.toString("pem") });
  };

  const issued = new Map<string, Promise<SecureContext>>();
  return {
    certificate: root.toString("pem"),
    contextFor(host) {
      const context = issued.get(host) ?? issue(host);
      if (issued.size < MAX_KEPT_CERTIFICATES) issued.set(host, context);
      return context;
    },
  };
}
