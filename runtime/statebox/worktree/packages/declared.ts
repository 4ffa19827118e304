// Which packages a project says that it needs.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { textOf } from "../../../files/missing.ts";
import { installedIn, pythonName, readPackageJson } from "./installed.ts";

const NODE_MANIFEST = /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?)$/;
const PYTHON_MANIFEST =
  /(^|\/)([\w.-]*requirements[\w./-]*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock)$/;
/** A name with its versions. One with a marker after a semicolon may not be for this machine. */
const REQUIREMENT = /^([A-Za-z0-9][\w.-]*)(?![\w.+:/-])[^;]*$/;

/** Whether the file at `path` lists packages: any, or those that go in `folder`. */
export function isManifest(path: string, folder?: string): boolean {
  if (folder === undefined) return NODE_MANIFEST.test(path) || PYTHON_MANIFEST.test(path);
  return (basename(folder) === "node_modules" ? NODE_MANIFEST : PYTHON_MANIFEST).test(path);
}

/** The dependencies of the package in `root` that no node_modules has, there or above it up to `top`. */
export function missingNodePackages(root: string, top: string): string[] {
  const { dependencies, devDependencies } = readPackageJson(root);
  const isInstalled = (name: string, folder: string): boolean =>
    existsSync(join(folder, "node_modules", name)) ||
    (folder.length > top.length && isInstalled(name, dirname(folder)));
  const names = [dependencies, devDependencies].flatMap((section) => Object.keys(section ?? {}));
  return names.filter((name) => !isInstalled(name, root));
}

/** What requirements.txt and pyproject.toml in `root` ask for, and none of the environments has. */
export function missingPythonPackages(root: string, environments: string[]): string[] {
  const installed = new Set(environments.flatMap((environment) => [...installedIn(environment).keys()]));
  const lines = [...textOf(join(root, "requirements.txt")).split("\n"), ...projectDependencies(root)];
  const names = lines.flatMap((line) => REQUIREMENT.exec(line.trim())?.[1] ?? []);
  return [...new Set(names.map(pythonName))].filter((name) => !installed.has(name));
}

function projectDependencies(root: string): string[] {
  try {
    const document: { project?: { dependencies?: unknown[] } } = Bun.TOML.parse(textOf(join(root, "pyproject.toml")));
    return document.project?.dependencies?.map(String) ?? [];
  } catch {
    return [];
  }
}
