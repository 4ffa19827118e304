// A real TLS front for a plain HTTP server, with a certificate authority that exists only for the test.
import { generateKeyPairSync, randomBytes, sign } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.ts";

// Just enough DER for two certificates, so that no test needs the openssl program.
function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}
const sequence = (...parts) => der(0x30, ...parts);
const oid = (hex) => der(0x06, Buffer.from(hex, "hex"));
const commonName = (name) => sequence(der(0x31, sequence(oid("550403"), der(0x0c, name))));
const inDays = (days) => der(0x17, new Date(Date.now() + days * 864e5).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, ""));
const extension = (id, value, critical) => sequence(oid(id), ...(critical ? [der(0x01, [255])] : []), der(0x04, value));
const ECDSA_SHA256 = sequence(oid("2a8648ce3d040302"));
const newKeys = () => generateKeyPairSync("ec", { namedCurve: "P-256" });

function certificate(subject, publicKey, issuer, extensions) {
  const content = sequence(
    der(0xa0, der(0x02, [2])),
    der(0x02, [1], randomBytes(15)),
    ECDSA_SHA256,
    commonName(issuer.name),
    sequence(inDays(-1), inDays(2)),
    commonName(subject),
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(...extensions)),
  );
  const signed = sequence(content, ECDSA_SHA256, der(0x03, [0], sign("sha256", content, issuer.privateKey)));
  return `-----BEGIN CERTIFICATE-----\n${signed
    .toString("base64")
    .match(/.{1,64}/g)
    .join("\n")}\n-----END CERTIFICATE-----\n`;
}

/** `ca` is the authority's certificate and `caFile` holds it. `issue(hosts)` gives a server's `{cert, key}`. */
export function makeAuthority() {
  const issuer = { name: `Test authority ${randomBytes(4).toString("hex")}`, ...newKeys() };
  const isAuthority = extension("551d13", sequence(der(0x01, [255])), true);
  const signsCertificates = extension("551d0f", der(0x03, [2, 4]), true);
  const ca = certificate(issuer.name, issuer.publicKey, issuer, [isAuthority, signsCertificates]);
  const caFile = join(scratch("ca"), "ca.pem");
  writeFileSync(caFile, ca);
  const issue = (hosts) => {
    const { publicKey, privateKey } = newKeys();
    const names = extension("551d11", sequence(...hosts.map((host) => der(0x82, host))));
    const servesTls = extension("551d25", sequence(oid("2b06010505070301")));
    const cert = certificate(hosts[0], publicKey, issuer, [names, servesTls]);
    return { cert, key: privateKey.export({ type: "pkcs8", format: "pem" }) };
  };
  return { ca, caFile, issue };
}

/** Passes a request on to `base`, and its reply back, both as streams. */
export async function forward(request, base, { path = undefined, headers = {} } = {}) {
  const { pathname, search } = new URL(request.url);
  const { host: _, "transfer-encoding": __, ...given } = Object.fromEntries(request.headers);
  return fetch(base + (path ?? pathname) + search, {
    method: request.method,
    headers: { ...given, ...headers },
    // Read whole, as a stream would go out without its Content-Length.
    body: request.body && (await request.bytes()),
    redirect: "manual",
    decompress: false,
    signal: request.signal,
    timeout: false,
  });
}

/**
 * Serves HTTPS on loopback. `target` is the address of a plain server, or a function from request to response.
 *
 * - `url`: `https://localhost:PORT`. Another process trusts it with `NODE_EXTRA_CA_CERTS=caFile`.
 * - `fetch`: trusts the authority, and connects to this front whichever of `hosts` a URL names. No name is looked up.
 * - `requests`: `{method, url, headers}` of each request so far.
 * - `intercept`: set it to `(request, next) => response` to watch or break requests.
 */
export function startTlsFront(target, { hosts = ["localhost"], authority = makeAuthority() } = {}) {
  const next = (request) => (typeof target === "function" ? target(request) : forward(request, target));
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: authority.issue(hosts),
    idleTimeout: 0,
    maxRequestBodySize: 2 ** 31,
    fetch(request) {
      front.requests.push({ method: request.method, url: request.url, headers: Object.fromEntries(request.headers) });
      return front.intercept ? front.intercept(request, () => next(request)) : next(request);
    },
    error: () => new Response("Bad gateway", { status: 502 }),
  });
  const front = {
    url: `https://localhost:${server.port}`,
    port: server.port,
    ca: authority.ca,
    caFile: authority.caFile,
    requests: [],
    intercept: undefined,
    fetch(address, init = {}) {
      const { protocol, host, hostname, pathname, search } = new URL(address);
      if (protocol !== "https:") return Promise.reject(new Error(`${host} was asked for without TLS`));
      const headers = { ...Object.fromEntries(new Headers(init.headers)), host };
      const tls = { ca: authority.ca, serverName: hostname };
      return fetch(`https://127.0.0.1:${server.port}${pathname}${search}`, { ...init, headers, tls });
    },
    stop: () => server.stop(true),
  };
  return front;
}
