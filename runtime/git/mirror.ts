// A mirror is a bare copy of a repository, fetched from a URL or a bundle. Runs read its objects
// through git's alternates, so objects are never removed from it.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TasukuError } from "../protocol/errors.ts";
import { createGitFolder, inGitFolder, removeStaleLocks } from "./git-folder.ts";
import {
  type GitOptions,
  git,
  gitFailure,
  resolveCommit,
  settingsAsEnv,
  tryGit,
  WITHOUT_USER_CONFIGURATION,
} from "./run.ts";

interface UrlSource {
  url: string;
  token?: string | undefined;
  caFile?: string | undefined;
  /** Redirects are always refused if there is a token. */
  refusesRedirects?: boolean | undefined;
  /** Sends every request through this proxy. */
  proxyVariables?: Record<string, string> | undefined;
}

export type MirrorSource = UrlSource | { bundlePath: string };

export interface Revision {
  commit: string;
  /** Set if the revision is a branch. */
  branch: string | undefined;
  /** Its name below `origin/`. */
  shortName: string;
}

export interface Fetched {
  base: Revision;
  extras: Revision[];
  /** Object ids by full ref name. */
  tags: Record<string, string>;
}

interface Listing {
  refs: Map<string, string>;
  defaultBranch: string | undefined;
}

const FILLED_MARKER = "tasuku-filled";
const DETACHED_HEAD = "refs/tasuku/HEAD";
const STALL_SECONDS = "120";

/**
 * Updates the mirror and resolves the refs. A URL is always contacted, with this caller's token, so
 * that a cached commit is never given to someone without access. Only one caller at a time may
 * update a mirror.
 */
export async function updateMirror(
  mirror: string,
  source: MirrorSource,
  {
    ref = "HEAD",
    extraRefs = [],
    signal,
  }: { ref?: string | undefined; extraRefs?: string[] | undefined; signal: AbortSignal },
): Promise<Fetched> {
  const address = "url" in source ? source.url : source.bundlePath;
  const outside: GitOptions = { cwd: "/", env: transportEnv(source), signal };
  const inside = inGitFolder(mirror, outside);
  const gitOnSource = async (args: string[], options: GitOptions): Promise<string> => {
    const result = await tryGit(args, options);
    if (result.code !== 0) throw sourceFailure(source, args, result);
    return result.stdout;
  };
  const fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];

  const listing = parseListing(await gitOnSource(["ls-remote", "--symref", "--", address], outside));
  const wanted = [ref, ...extraRefs].map((name) => ({ name, full: fullName(name, listing) }));
  for (const { name, full } of wanted) if (!full && !/^[0-9a-f]{4,64}$/i.test(name)) throw refNotFound(name);

  const isFilled = existsSync(join(mirror, FILLED_MARKER));
  try {
    if (!isFilled) {
      // A killed process may have left it half made. No run uses it yet, so it is safe to remove.
      rmSync(mirror, { recursive: true, force: true });
      const [sampleId] = listing.refs.values();
      await createGitFolder({ gitDir: mirror, bare: true, branch: "unused", sampleId }, outside);
    }
    if ("url" in source || !isFilled) {
      removeStaleLocks(mirror);
      const names = "url" in source ? wanted.flatMap(({ full }) => full ?? []) : [...listing.refs.keys()];
      const others = [...new Set(names)].filter((name) => !/^refs\/(heads|tags)\//.test(name));
      const refspecs = ["refs/heads/*", "refs/tags/*", ...others].map((name) => `+${name}:${mirrorName(name)}\n`);
      await gitOnSource([...fetch, "--prune", "--update-head-ok", "--stdin", "--", address], {
        ...inside,
        stdin: refspecs.join(""),
      });
      writeFileSync(join(mirror, FILLED_MARKER), "");
    }
  } catch (error) {
    if (isFilled) removeStaleLocks(mirror);
    else rmSync(mirror, { recursive: true, force: true });
    throw error;
  }

  const resolve = async ({ name, full }: (typeof wanted)[number]): Promise<Revision> => {
    let commit = await resolveCommit(full ? mirrorName(full) : name, inside);
    if (!commit && !full && "url" in source) {
      // A commit on no branch or tag, such as a pull request's, can still be fetched by its full
      // id.
      await tryGit([...fetch, "--", address, name], inside);
      commit = await resolveCommit(name, inside);
    }
    if (!commit) throw refNotFound(name);
    const branch = full?.startsWith("refs/heads/") ? full.slice("refs/heads/".length) : undefined;
    return { commit, branch, shortName: (full ?? name).replace(/^refs\/((heads|tags|remotes\/origin)\/)?/, "") };
  };
  const revisions: Revision[] = [];
  for (const item of wanted) revisions.push(await resolve(item));
  const [base, ...extras] = revisions as [Revision, ...Revision[]];
  return { base, extras, tags: await listTags(inside) };
}

export async function listTags(inMirror: GitOptions): Promise<Fetched["tags"]> {
  const tags = await git(["for-each-ref", "--format=%(objectname)%09%(refname)", "refs/tags"], inMirror);
  return Object.fromEntries(parseListing(tags).refs);
}

function transportEnv(source: MirrorSource): Record<string, string> {
  if (!("url" in source)) return { ...WITHOUT_USER_CONFIGURATION, GIT_ALLOW_PROTOCOL: "file" };
  const settings: [string, string][] = [
    ["http.lowSpeedLimit", "1"],
    ["http.lowSpeedTime", STALL_SECONDS],
  ];
  // Git would send the token on to wherever a redirect leads.
  if (source.token !== undefined || source.refusesRedirects) settings.push(["http.followRedirects", "false"]);
  if (source.token !== undefined) {
    settings.push(["http.extraHeader", `Authorization: Basic ${basicCredential(source.token)}`]);
  }
  return {
    ...WITHOUT_USER_CONFIGURATION,
    ...settingsAsEnv(settings),
    ...source.proxyVariables,
    ...(source.caFile ? { GIT_SSL_CAINFO: source.caFile } : {}),
    GIT_ALLOW_PROTOCOL: "http:https",
  };
}

/**
 * A bare token goes with the user name that GitHub expects; `user:token` is for hosts that need
 * their own.
 */
export function basicCredential(token: string): string {
  return btoa(token.includes(":") ? token : `x-access-token:${token}`);
}

function parseListing(text: string): Listing {
  const listing: Listing = { refs: new Map(), defaultBranch: undefined };
  for (const line of text.split("\n")) {
    const [value = "", name] = line.split("\t");
    if (!name || name.endsWith("^{}")) continue;
    if (!value.startsWith("ref: ")) listing.refs.set(name, value);
    else if (name === "HEAD") listing.defaultBranch = value.slice("ref: ".length);
  }
  return listing;
}

function fullName(ref: string, { refs, defaultBranch }: Listing): string | undefined {
  const candidates = [
    ref,
    `refs/heads/${ref}`,
    `refs/tags/${ref}`,
    `refs/${ref}`,
    `refs/remotes/${ref}`,
    `refs/remotes/origin/${ref}`,
  ];
  if (ref === "HEAD") {
    // A bundle does not say which branch its HEAD is, and may have no HEAD at all.
    const head = refs.get("HEAD");
    const branches = [...refs.keys()].filter(
      (name) => name.startsWith("refs/heads/") && (!head || refs.get(name) === head),
    );
    const guess =
      branches.length === 1 ? branches[0] : branches.find((name) => /^refs\/heads\/(main|master)$/.test(name));
    candidates.unshift(defaultBranch ?? guess ?? "HEAD");
  }
  return candidates.find((name) => refs.has(name));
}

function mirrorName(full: string): string {
  return full === "HEAD" ? DETACHED_HEAD : full;
}

function refNotFound(ref: string): TasukuError {
  if (ref !== "HEAD") return new TasukuError("ref_not_found", `The repository has no branch, tag or commit "${ref}".`);
  return new TasukuError("ref_not_found", "The repository is empty, or has no default branch.", {
    hint: "Name a ref.",
  });
}

function sourceFailure(source: MirrorSource, args: string[], result: { code: number; stderr: string }): TasukuError {
  const failure = gitFailure(args, result);
  if (failure.code === "disk_full") return failure;
  const reason = result.stderr.trim().slice(-1000);
  if ("url" in source) return new TasukuError("repository_unreachable", `Could not fetch ${source.url}: ${reason}`);
  const message =
    args[0] === "ls-remote" ? "it is not a git bundle" : reason.replaceAll(source.bundlePath, "the bundle");
  return new TasukuError("invalid_bundle", `The repository's blob is not a bundle of a whole history: ${message}`);
}
