// What the fetching of submodules and LFS objects shares.
import { relative } from "node:path";
import { basicCredential } from "../../git/mirror.ts";
import type { Checkout } from "../../git/tree.ts";
import type { RepositoryRequest } from "../../protocol/request.ts";
import type { Engine } from "../engine.ts";
import type { RunEntry } from "../storage/run-record.ts";

export interface FetchSite {
  engine: Engine;
  entry: RunEntry;
  repository: RepositoryRequest;
  signal: AbortSignal;
}

/** The run's repository or one of its submodules, before the run can touch it. */
export interface Module {
  checkout: Checkout;
  /** Its path from the top of the worktree, with a final slash. Empty for the repository itself. */
  prefix: string;
  url: string | undefined;
}

/**
 * The client chose the repository's own scheme, host and port. Only they get its token, and they
 * need no address check. Every other address was chosen by a commit.
 */
export function isOwnHost({ url }: RepositoryRequest, address: string | URL): boolean {
  return url !== undefined && new URL(url).origin === new URL(address).origin;
}

/** Keeps a mirror or an LFS object for this run, and then for as long as a turn can follow it. */
export function keep({ engine, entry }: FetchSite, path: string): void {
  engine.hold(entry, path);
  entry.origin?.needs?.push(relative(engine.workspace.root, path));
}

/**
 * Mirrors and LFS objects are shared between runs, so each run must prove its access to their host.
 * A follow-up turn may have no token, so it inherits the access that its earlier turns proved.
 */
export function wasGranted({ entry }: FetchSite, name: string): boolean {
  return entry.origin?.granted?.includes(name) ?? false;
}

export function recordGrant({ entry: { origin } }: FetchSite, name: string): void {
  if (!origin) return;
  origin.granted ??= [];
  origin.granted.push(name);
}

export function authorization(repository: RepositoryRequest, address: URL): Record<string, string> {
  const { token } = repository;
  return token && isOwnHost(repository, address) ? { authorization: `Basic ${basicCredential(token)}` } : {};
}

export function refusedAddress(host: string): string {
  return `the address of ${host} is not public, and TASUKU_RUNTIME_EGRESS_PRIVATE does not cover it`;
}
