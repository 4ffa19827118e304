// Reads where a repository says that its submodules and LFS objects are. Whoever wrote the commit
// chose these addresses, so they are only ever turned into plain http or https URLs.
import { nulSeparated } from "./nul.ts";
import { type GitOptions, tryGit } from "./run.ts";

export interface DeclaredSubmodule {
  name: string;
  url: string | undefined;
  /** `update = none`, which git's own recursive clone honours too. */
  isOptedOut: boolean;
}

type Place = "index" | "worktree";

/** The settings of a file, by key. Empty if there is no such file. */
async function readSettings(file: string, options: GitOptions, place: Place = "index"): Promise<Map<string, string>> {
  const source = place === "index" ? ["--blob", `:0:${file}`] : ["--file", file];
  const { stdout } = await tryGit(["config", "--no-includes", ...source, "--list", "-z"], options);
  const records = nulSeparated(stdout).map((record) => record.split("\n"));
  return new Map(records.map(([key = "", ...value]) => [key, value.join("\n")]));
}

/** By path. */
export async function declaredSubmodules(options: GitOptions, place?: Place): Promise<Map<string, DeclaredSubmodule>> {
  const settings = await readSettings(".gitmodules", options, place);
  const declared = new Map<string, DeclaredSubmodule>();
  for (const [key, path] of settings) {
    const name = /^submodule\.(.+)\.path$/.exec(key)?.[1];
    if (name === undefined) continue;
    const isOptedOut = settings.get(`submodule.${name}.update`) === "none";
    declared.set(path, { name, url: settings.get(`submodule.${name}.url`), isOptedOut });
  }
  return declared;
}

/** The base URL of the LFS API: the one in .lfsconfig, or else the one below the repository's URL. */
export async function lfsEndpoint(repository: string | undefined, options: GitOptions): Promise<string | undefined> {
  const settings = await readSettings(".lfsconfig", options);
  const configured = settings.get("lfs.url") ?? settings.get("remote.origin.lfsurl");
  if (configured !== undefined) return httpAddress(configured, repository);
  return repository && `${repository.replace(/\/+$/, "").replace(/\.git$/, "")}.git/info/lfs`;
}

/**
 * Resolves an address against the URL of the repository that names it. The server has no SSH key,
 * so an SSH address becomes the HTTPS one that git hosts serve beside it. Undefined if there is no
 * such form, as for a local path.
 */
export function httpAddress(address: string, parent: string | undefined): string | undefined {
  const base = parent === undefined ? undefined : new URL(`${parent.replace(/\/+$/, "")}/`);
  const [, host, path] =
    /^(?:ssh|git|git\+ssh):\/\/(?:[^@/]+@)?([\w.-]+)(?::\d+)?\/(.+)$/.exec(address) ??
    /^(?:[\w.-]+@)?([\w.-]+):(?!\/\/|:)\/?(.+)$/.exec(address) ??
    [];
  let url = URL.parse(address, /^\.\.?\//.test(address) ? base : undefined);
  if (host) url = URL.parse(`${host.toLowerCase() === base?.hostname ? base.origin : `https://${host}`}/${path}`);
  return url && /^https?:$/.test(url.protocol) ? url.origin + url.pathname.replace(/\/+$/, "") : undefined;
}
