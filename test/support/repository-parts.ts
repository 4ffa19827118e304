// Repositories with submodules and LFS files, made by the real git and git-lfs, and a host for both.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { startGitHost } from "./git-host.ts";
import { git, makeRepository } from "./programs.ts";
import { lacks, scratch, writeFiles } from "./scratch.ts";

export const lacksLfs = lacks(Bun.which("git-lfs"), "git-lfs");

export function commitAll(repository, files = {}) {
  writeFiles(repository, files);
  git(repository, "add", "--all");
  git(repository, "commit", "--quiet", "--message=More");
  return repository;
}

/** Adds the local repository `source`, and has .gitmodules give `url` for it. */
export function addSubmodule(repository, path, source, url) {
  git(repository, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "--name", path, source, path);
  git(repository, "config", "--file", ".gitmodules", `submodule.${path}.url`, url);
  return commitAll(repository);
}

export function addLfsFiles(repository, files) {
  git(repository, "lfs", "install", "--local", "--skip-repo");
  git(repository, "lfs", "track", "*.bin");
  return commitAll(repository, files);
}

/** `make(name, files)` makes repositories side by side, so that one host serves them all. */
export function repositoryFolder() {
  const folder = scratch("hosted");
  return (name, files) => makeRepository(files, { folder: join(folder, name) });
}

/**
 * A git host that also stands in for a hosted LFS server, with the objects that git-lfs stored in each repository.
 * `host.hrefOf` can send a download elsewhere, and `host.intercept` can answer any request first.
 */
export function startLfsHost(repository, options = {}) {
  const fileOf = (name, oid) =>
    join(dirname(repository), name, ".git/lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid);
  const answer = async (request) => {
    const intercepted = host.intercept?.(request);
    if (intercepted) return intercepted;
    const { origin, pathname } = new URL(request.url);
    const [, name, last] = /^\/(\w+)\.git\/info\/lfs\/objects\/(\w+)$/.exec(pathname) ?? [];
    if (!name) return undefined;
    if (last !== "batch") return new Response(Bun.file(fileOf(name, last)));
    const objects = (await request.json()).objects.map(({ oid, size }) => {
      const href = `${origin}/${name}.git/info/lfs/objects/${oid}`;
      if (!existsSync(fileOf(name, oid))) return { oid, size, error: { code: 404, message: "No such object" } };
      return { oid, size, actions: { download: { href: host.hrefOf?.(href) ?? href } } };
    });
    return Response.json({ objects }, { headers: { "content-type": "application/vnd.git-lfs+json" } });
  };
  const host = startGitHost(repository, { ...options, answer });
  return host;
}
