// Works out which folders a confined run may read: the system, and the installation behind each
// tool on the server's PATH, without the credentials that are often kept there.
import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { HostPaths } from "../launcher/messages.ts";
import { sourceRoot } from "../self.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/snap", "/proc", "/sys"];
const SYSTEM_DATA = ["/var/cache/fontconfig", "/var/lib/dpkg", "/var/lib/ca-certificates"];
const SYSTEM_SECRETS = ["/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private"];
/**
 * Files that may hold secrets, at the top of a toolchain such as Cargo or of a project with a bin
 * folder.
 */
const PREFIX_SECRETS = [".env", ".env.local", ".git", ".npmrc", "credentials", "credentials.toml"];
const PREFIX_MARKS = ["lib", "libexec", "pkg", "installs"];
const OWN_SOURCE = ["runtime", "node_modules", "package.json", "bunfig.toml", "tsconfig.json"];

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Resolves links, and leaves out the paths that don't exist. */
export function realPaths(paths: string[]): string[] {
  return paths.flatMap((path) => attempt(() => (existsSync(path) ? [realpathSync(path)] : []), []));
}

/** What every run may read: the system, the tools on the server's PATH, and this program. */
export function toolchainPaths({ path, home, hidden }: HostPaths): string[] {
  const system = realPaths([...SYSTEM, ...SYSTEM_DATA, "/etc"]);
  const [realHome = home] = realPaths([home]);
  const entries = realPaths(path.split(":").filter((entry) => isAbsolute(entry))).filter(
    (entry) => !isWithin(realHome, entry) && !system.some((folder) => isWithin(entry, folder)),
  );
  const tools = realPaths([...new Set(entries)].flatMap((entry) => installationsFor(entry, realHome)));
  const closed = [
    ...hidden.map(realOrPlanned),
    ...realPaths(tools.flatMap((tool) => PREFIX_SECRETS.map((name) => join(tool, name)))),
    ...(process.getuid?.() === 0 ? systemSecrets() : []),
  ];
  // If this program's checkout is inside a granted folder, leave it out. A toolchain inside the
  // checkout is still granted.
  const checkout = realPaths(sourceRoot === undefined ? [] : [sourceRoot]);
  const granted = [...new Set([...system, ...tools])].flatMap((root) =>
    without(root, [...closed, ...checkout.filter((folder) => isWithin(folder, root))]),
  );
  return [...granted, ...realPaths([process.execPath])];
}

/**
 * What this program needs in order to run from source. Bun resolves no import without listing the
 * package's folder.
 */
export function sourcePaths({ hidden }: HostPaths): { read: string[]; list: string[] } {
  const root = sourceRoot;
  if (root === undefined) return { read: [], list: [] };
  // Installed as a package, its dependencies lie beside it.
  const installed = /^.*?\/node_modules(?=\/)/.exec(root)?.[0];
  const needed = realPaths(installed ? [installed] : OWN_SOURCE.map((name) => join(root, name)));
  return {
    read: needed.flatMap((path) =>
      without(
        path,
        hidden.map(realOrPlanned).filter((other) => isWithin(other, path)),
      ),
    ),
    list: [installed ? dirname(installed) : root],
  };
}

/** A folder on PATH, with the libraries that its programs need and whatever its links lead to. */
function installationsFor(entry: string, home: string): string[] {
  const links = attempt(() => readdirSync(entry, { withFileTypes: true }), []).filter((file) => file.isSymbolicLink());
  const targets = realPaths(links.map(({ name }) => join(entry, name))).filter((path) => lstatSync(path).isFile());
  const packages = targets.map((target) => /^.*?\/node_modules(?=\/)/.exec(target)?.[0] ?? target);
  const rustup = entry === join(home, ".cargo", "bin") ? [join(home, ".rustup")] : [];
  const folders = [...new Set([entry, ...targets.map((target) => dirname(target))])];
  return [entry, ...new Set(packages), ...rustup, ...folders.flatMap((folder) => prefixOf(folder, home))];
}

function prefixOf(folder: string, home: string): string[] {
  const parent = dirname(folder);
  if (basename(folder) === ".bin") return basename(parent) === "node_modules" ? [parent] : [];
  if (!["bin", "sbin", "shims"].includes(basename(folder))) return [];
  // These parents hold far more than tools, so grant only their lib folder.
  if (isWithin(home, parent) || ["/tmp", "/var", join(home, ".local")].includes(parent)) return [join(parent, "lib")];
  return PREFIX_MARKS.some((mark) => existsSync(join(parent, mark))) ? [parent] : [];
}

/**
 * Landlock has no deny rules, so a folder that contains a closed path is granted child by child.
 */
export function without(root: string, closed: string[]): string[] {
  if (closed.some((path) => isWithin(root, path))) return [];
  const below = closed.filter((path) => isWithin(path, root));
  if (below.length === 0) return [root];
  const children = attempt(() => readdirSync(root, { withFileTypes: true }), []);
  return children.flatMap((child) => (child.isSymbolicLink() ? [] : without(join(root, child.name), below)));
}

/** File modes normally protect these, but not when the server is root and so owns them. */
function systemSecrets(): string[] {
  const children = attempt(() => readdirSync("/etc"), []).map((name) => join("/etc", name));
  const isPrivate = (path: string): boolean => attempt(() => (lstatSync(path).mode & 0o004) === 0, true);
  return [...realPaths(SYSTEM_SECRETS), ...children.filter(isPrivate)];
}

export function realOrPlanned(path: string): string {
  return realPaths([path])[0] ?? join(realOrPlanned(dirname(path)), basename(path));
}

function attempt<Result>(action: () => Result, otherwise: Result): Result {
  try {
    return action();
  } catch {
    return otherwise;
  }
}
