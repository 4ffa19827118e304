// The download half of Git LFS's batch API. A commit can name any server for it, and a server any
// address for an object, so each request and each redirect is checked on its own.
import { lookup } from "node:dns/promises";
import { renameSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { isIP } from "node:net";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { mayDial } from "../../egress/addresses.ts";
import { platformProxy } from "../../egress/platform.ts";
import { withoutBrackets } from "../../egress/policy.ts";
import type { LfsObject } from "../../git/lfs.ts";
import { readBounded } from "../../protocol/http.ts";
import { Nullable } from "../../protocol/schema.ts";
import { parseJson } from "../../protocol/transport.ts";
import { fieldErrors } from "../../protocol/validate.ts";
import { chunksWithRoom } from "../storage/upload-body.ts";
import { authorization, type FetchSite, isOwnHost, refusedAddress } from "./site.ts";

const MEDIA_TYPE = "application/vnd.git-lfs+json";
const MAX_REPLY_BYTES = 4 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const STALL_MS = 120_000;

const Action = Type.Object({
  href: Type.String(),
  header: Type.Optional(Nullable(Type.Record(Type.String(), Type.String()))),
});
export type Action = typeof Action.static;

const BatchReply = Type.Object({
  objects: Type.Array(
    Type.Object({
      oid: Type.String(),
      actions: Type.Optional(Nullable(Type.Object({ download: Type.Optional(Action) }))),
      error: Type.Optional(Nullable(Type.Object({ message: Type.String() }))),
    }),
  ),
});

/** How to download each object, or why the server does not offer it, by oid. */
export async function askForObjects(
  site: FetchSite,
  endpoint: string,
  wanted: LfsObject[],
): Promise<Map<string, Action | string>> {
  const objects = wanted.map(({ oid, size }) => ({ oid, size }));
  const body = JSON.stringify({ operation: "download", transfers: ["basic"], objects });
  const header = { accept: MEDIA_TYPE, "content-type": MEDIA_TYPE };
  const response = await send(site, { href: `${endpoint}/objects/batch`, header }, body);
  const reply = parseJson((await readBounded(response, MAX_REPLY_BYTES)) ?? "") as typeof BatchReply.static;
  if (fieldErrors(BatchReply, reply).length > 0) throw new Error(`${endpoint} did not answer as an LFS server does`);
  return new Map(reply.objects.map(({ oid, actions, error }) => [oid, actions?.download ?? error?.message ?? ""]));
}

/** `path` appears only if the content is what the pointer names. */
export async function download(site: FetchSite, action: Action, { oid, size }: LfsObject, path: string): Promise<void> {
  const { workspace, makeRoom } = site.engine;
  await makeRoom(size);
  const { body } = await send(site, action);
  const partial = join(workspace.uploads, crypto.randomUUID());
  try {
    await using file = await open(partial, "wx", 0o600);
    const hasher = new Bun.CryptoHasher("sha256");
    let bytes = 0;
    for await (const chunk of body ? chunksWithRoom(body, makeRoom, STALL_MS) : []) {
      bytes += chunk.length;
      if (bytes > size) break;
      hasher.update(chunk);
      await file.writeFile(chunk);
    }
    if (bytes !== size || hasher.digest("hex") !== oid) throw new Error("the server sent other content than it names");
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** Errors name only the host, since the rest of a download's address is often a credential. */
async function send(site: FetchSite, { href, header }: Action, body?: string): Promise<Response> {
  const first = URL.parse(href);
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error("the server named an address that is not HTTP");
    const headers = new Headers(authorization(site.repository, url));
    for (const [name, value] of Object.entries(header ?? {})) {
      if (url.origin === first?.origin || /^(accept|content-type)$/i.test(name)) headers.set(name, value);
    }
    const response = await fetchChecked(site, url, { headers, ...(body && { method: "POST", body }) });
    if (response.ok) return response;
    await response.body?.cancel();
    const location = response.status < 400 && response.headers.get("location");
    if (!location) throw new Error(`${url.host} answered ${response.status}`);
    url = URL.parse(location, url);
  }
  throw new Error(`${first?.host} redirects more than ${MAX_REDIRECTS} times`);
}

/** As in the proxy, a name is resolved once and the checked address is dialed. */
async function fetchChecked(
  { engine, repository, signal }: FetchSite,
  url: URL,
  request: RequestInit & { headers: Headers },
): Promise<Response> {
  const trust = engine.caBundle === undefined ? {} : { ca: Bun.file(engine.caBundle) };
  const init = { ...request, signal, redirect: "manual" } as const;
  if (isOwnHost(repository, url)) return fetch(url, { ...init, tls: trust });
  const proxy = platformProxy(engine.platform, url);
  // The proxy is the only check here, so a host in NO_PROXY, such as the sandbox's loopback, must not skip it.
  if (proxy) return fetch(url, { ...init, tls: trust, proxy: { url: proxy, respectNoProxy: false } });

  const host = withoutBrackets(url.hostname);
  const found = (await lookup(host, { all: true })).map(({ address }) => address);
  let failure: unknown = new Error(refusedAddress(host));
  request.headers.set("host", url.host);
  for (const address of found.filter((each) => mayDial(each, engine.settings.egressPrivate))) {
    const pinned = Object.assign(new URL(url), { hostname: isIP(address) === 6 ? `[${address}]` : address });
    try {
      return await fetch(pinned, { ...init, tls: isIP(host) ? trust : { ...trust, serverName: host } });
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}
