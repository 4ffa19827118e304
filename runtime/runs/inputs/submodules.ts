// Fetches a run's submodules, each into a mirror of its own, and checks them out. `git submodule` is
// not used: it would take any protocol, host and setting that the commit names.

import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { platformProxy } from "../../egress/platform.ts";
import { startProxy } from "../../egress/proxy.ts";
import { createGitFolder, inGitFolder } from "../../git/git-folder.ts";
import { declaredSubmodules, httpAddress } from "../../git/gitmodules.ts";
import { isSubmodule, listEntries } from "../../git/index-entries.ts";
import { type Fetched, listTags, type MirrorSource, updateMirror } from "../../git/mirror.ts";
import { git, resolveCommit, WITHOUT_USER_CONFIGURATION } from "../../git/run.ts";
import { addRunIdentity, checkoutBytes, isBeyondLink, trustedCheckout } from "../../git/run-checkout.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { mirrorName } from "../storage/mirrors.ts";
import { type FetchSite, isOwnHost, keep, type Module, recordGrant, refusedAddress, wasGranted } from "./site.ts";

export interface Submodules {
  /** Parents come before their own submodules. */
  fetched: (Module & { mirror: string })[];
  /** The paths of those that stay empty. */
  skipped: string[];
}

/** A repository can name itself, or hold any number of submodules. */
const MAX_SUBMODULES = 256;

export async function fetchSubmodules(site: FetchSite, top: Module): Promise<Submodules> {
  const { repository, signal } = site;
  const found: Submodules = { fetched: [], skipped: [] };
  const parents = [top];
  for (const parent of parents) {
    const options = { ...inCheckout(parent.checkout), signal };
    const declared = await declaredSubmodules(options);
    for (const { path, id: commit } of (await listEntries(options)).filter(isSubmodule)) {
      const [fullPath, declaration] = [parent.prefix + path, declared.get(path)];
      if (!declaration || declaration.isOptedOut) {
        found.skipped.push(fullPath);
        continue;
      }
      if (found.fetched.length === MAX_SUBMODULES) throw failure(fullPath, `a run has at most ${MAX_SUBMODULES}.`);
      const url = httpAddress(declaration.url ?? "", parent.url);
      const bundles = repository.submodule_bundles ?? {};
      const source = Object.hasOwn(bundles, fullPath) ? { bundle: bundles[fullPath] } : { url };
      const child = await addSubmodule(site, parent.checkout, { path, commit, ...source }).catch((error: unknown) => {
        if (signal.aborted || errorCode(error) === "disk_full") throw error;
        throw failure(fullPath, errorMessage(error));
      });
      // With this the run's git takes it as initialised, and `git submodule update` has nothing to do.
      await git(["config", `submodule.${declaration.name}.url`, url ?? child.checkout.worktree], options);
      const module = { ...child, prefix: `${fullPath}/`, url };
      found.fetched.push(module);
      parents.push(module);
    }
  }
  return found;
}

function failure(path: string, reason: string): TasukuError {
  return new TasukuError("submodule_unavailable", `The submodule "${path}" was not fetched: ${reason}`);
}

interface Wanted {
  path: string;
  commit: string;
  url?: string | undefined;
  bundle?: string | undefined;
}

async function addSubmodule(
  site: FetchSite,
  parent: Checkout,
  wanted: Wanted,
): Promise<{ checkout: Checkout; mirror: string }> {
  const { engine, signal } = site;
  const { path, commit, url, bundle } = wanted;
  if (url === undefined && bundle === undefined) {
    throw new Error("its URL in .gitmodules is local, or is relative to a repository that came as a bundle.");
  }
  const folder = join(parent.worktree, path);
  // Where case is ignored, a link or file of the same commit may have taken the folder's place.
  if (isBeyondLink(parent.worktree, path) || !lstatSync(folder).isDirectory() || readdirSync(folder).length > 0) {
    throw new Error("its path is not an empty folder.");
  }
  const name = mirrorName(wanted);
  const mirror = join(engine.workspace.mirrors, name);
  keep(site, mirror);
  const inMirror = inGitFolder(mirror, { env: WITHOUT_USER_CONFIGURATION, signal });
  if (!(wasGranted(site, name) && existsSync(mirror) && (await resolveCommit(commit, inMirror)))) {
    await engine.mirrorQueue(mirror, () => fetchInto(site, mirror, wanted), signal);
    recordGrant(site, name);
  }

  await engine.makeRoom(await checkoutBytes(mirror, commit, signal));
  const checkout = trustedCheckout(folder, join(folder, ".git"));
  const options = { cwd: folder, env: checkout.env, signal };
  const shared = { borrowedObjects: join(mirror, "objects"), sampleId: commit, refs: await listTags(inMirror) };
  await createGitFolder({ ...shared, gitDir: checkout.gitDir, bare: false, branch: "unused" }, options);
  addRunIdentity(checkout.gitDir);
  await git(["update-ref", "--no-deref", "HEAD", commit], options);
  await git(["read-tree", "--reset", "-u", commit], options);
  return { checkout, mirror: name };
}

async function fetchInto(site: FetchSite, mirror: string, { commit, url, bundle = "" }: Wanted): Promise<Fetched> {
  const { engine, repository, signal } = site;
  const fetch = (source: MirrorSource): Promise<Fetched> => updateMirror(mirror, source, { ref: commit, signal });
  if (url === undefined) return fetch({ bundlePath: engine.blobs.path(bundle) });
  const source = { url, caFile: engine.caBundle };
  if (isOwnHost(repository, url)) {
    try {
      return await fetch({ ...source, token: repository.token, refusesRedirects: true });
    } catch (error) {
      // A renamed repository redirects. Follow that like any other host: check the address, send no token.
      if (!/returned error: 30\d/.test(errorMessage(error))) throw error;
    }
  }

  if (platformProxy(engine.platform, url)) {
    return fetch({ ...source, proxyVariables: { ...engine.platform.variables, NO_PROXY: "", no_proxy: "" } });
  }
  let refused: string | undefined;
  const proxy = await startProxy({
    policy: { tier: "open" },
    alwaysAllow: [],
    privateRanges: engine.settings.egressPrivate,
    onDecision({ host, allowed }) {
      if (!allowed) refused = host;
    },
  });
  try {
    return await fetch({ ...source, proxyVariables: { ...proxy.variables(), NO_PROXY: "", no_proxy: "" } });
  } catch (error) {
    throw refused === undefined ? error : new Error(`${refusedAddress(refused)}.`);
  } finally {
    await proxy.close();
  }
}
