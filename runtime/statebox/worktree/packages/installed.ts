// What a node_modules folder or a virtual environment holds, read from its files.
import { existsSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { namesIn, textOf } from "../../../files/missing.ts";
import { isVirtualenv, sitePackages } from "./virtualenv.ts";

export interface InstalledPackage {
  /** Undefined for a package manager's own entry, such as a link in .bin. */
  version: string | undefined;
  /** The file that is written when it is installed. */
  record: string;
  /** Its files and folders, from the folder of packages. */
  paths(): string[];
}

export type Installed = Map<string, InstalledPackage>;

/** Folders in node_modules whose entries are added one by one: scopes, programs, and the stores of pnpm and Bun. */
const NODE_GROUP = /(^|\/)@[^/+@]+$|^\.bin$|^\.(pnpm|bun)(\/node_modules)?$/;

export const holdsPackages = (folder: string): boolean =>
  (basename(folder) === "node_modules" && existsSync(folder)) || isVirtualenv(folder);

/** Python ignores the case of a package's name, and which sign is between its words. */
export const pythonName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "-");

/** Empty if the file is missing or is not JSON. */
export function readPackageJson(folder: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(textOf(join(folder, "package.json"))) };
  } catch {
    return {};
  }
}

export function installedIn(folder: string): Installed {
  return new Map(isVirtualenv(folder) ? pythonPackages(folder) : nodePackages(folder, ""));
}

function nodePackages(folder: string, group: string): [string, InstalledPackage][] {
  return namesIn(join(folder, group)).flatMap((entry) => {
    const name = join(group, entry);
    if (NODE_GROUP.test(name)) return nodePackages(folder, name);
    // Caches and a package manager's notes.
    if (entry.startsWith(".")) return [];
    const version = name.startsWith(".") ? undefined : String(readPackageJson(join(folder, name)).version ?? "");
    return [[name, { version, record: join(folder, name), paths: () => [name] }]];
  });
}

function pythonPackages(environment: string): [string, InstalledPackage][] {
  return sitePackages(environment).flatMap((site) =>
    namesIn(site).flatMap((entry): [string, InstalledPackage][] => {
      const [, name, version = ""] = /^([^-]+)(?:-([^-]+).*)?\.(?:dist-info|egg-info|egg-link)$/.exec(entry) ?? [];
      if (name === undefined) return [];
      const record = join(site, entry);
      const paths = (): string[] => {
        // RECORD is CSV, and each line ends with a digest and a size.
        const lines = textOf(join(record, "RECORD")).matchAll(/^"?(.+?)"?,[^,\n]*,\d*\r?$/gm);
        const files = [entry, ...[...lines].map(([, file = ""]) => file)];
        const inside = files.map((file) => relative(environment, resolve(site, file)));
        return inside.filter((path) => !path.startsWith(".."));
      };
      return [[pythonName(name), { version, record, paths }]];
    }),
  );
}
