import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { projectRoot } from "../../support/scratch.ts";

const root = join(projectRoot, "runtime");
const LAYERS = [
  ["bin"],
  ["cli"],
  ["server", "hooks", "mcp", "ui"],
  ["runs", "statebox"],
  ["changes", "agents", "egress", "transfer"],
  ["database", "git"],
  ["process"],
  ["files", "secrets"],
];
const WEB_STANDARD = ["providers", "protocol"];

const files = [...new Bun.Glob("**/*.ts").scanSync(root)].map((path) => {
  const text = readFileSync(join(root, path), "utf8");
  // Type-only imports count too, and a transpiler's scan would drop them.
  const imports = [...text.matchAll(/(?:\bfrom |^import |\bimport\(|\brequire\()"([^"]+)"/gm)].map(([, name]) =>
    name.startsWith(".") ? { ours: relative(root, join(root, dirname(path), name)) } : { outside: name },
  );
  return { path, text, imports, folder: path.split("/")[0] };
});

const layerOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

function mayImport(from, to) {
  if (from === to || to === "protocol" || to === "..") return true;
  if (to === "providers") return from === "cli";
  return !WEB_STANDARD.includes(from) && layerOf(to) > layerOf(from);
}

const offenders = (isWrong) => files.filter(isWrong).map(({ path }) => path);
const importsOutside = ({ imports }, pattern) => imports.some(({ outside = "" }) => pattern.test(outside));

test("imports point one way", () => {
  const edges = files.flatMap(({ path, folder, imports }) =>
    imports.flatMap(({ ours }) => (ours ? [{ path, folder, ours }] : [])),
  );
  expect(edges.length).toBeGreaterThan(500);
  expect(edges.filter(({ folder, ours }) => !mayImport(folder, ours.split("/")[0]))).toEqual([]);
  expect(offenders(({ folder }) => layerOf(folder) === -1 && !WEB_STANDARD.includes(folder))).toEqual([]);
});

test("no file imports itself by way of others, not even for a type", () => {
  const importsOf = new Map(files.map(({ path, imports }) => [path, imports.flatMap(({ ours }) => ours ?? [])]));
  const cleared = new Set();
  const circles = [];
  const visit = (path, trail) => {
    if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(" → "));
    else if (!cleared.has(path)) {
      for (const next of importsOf.get(path) ?? []) visit(next, [...trail, path]);
      cleared.add(path);
    }
  };
  for (const { path } of files) visit(path, []);
  expect(circles).toEqual([]);
});

test("protocol and providers use web-standard APIs only", () => {
  const usesMore = (file) =>
    importsOutside(file, /^(node|bun):/) || /\b(Bun|process|Buffer)\.[a-zA-Z]+[(.[]/.test(file.text);
  expect(offenders((file) => WEB_STANDARD.includes(file.folder) && usesMore(file))).toEqual([]);
});

test("only server knows Elysia, git knows nothing of SQLite, and only cli writes to the terminal", () => {
  expect(offenders((file) => file.folder !== "server" && importsOutside(file, /elysia/))).toEqual([]);
  expect(offenders((file) => file.folder === "git" && importsOutside(file, /sqlite/))).toEqual([]);
  // A helper process's output is a pipe to its parent.
  const prints = ({ path, text }) =>
    !path.endsWith("-process.ts") && /\bconsole\.|process\.std(out|err)\.write/.test(text);
  expect(offenders((file) => !["cli", "bin"].includes(file.folder) && prints(file))).toEqual([]);
});

/** The files that the entry points import, directly or not, without going through those that `stop` names. */
function reachedFromEntryPoints(stop = () => false) {
  const reached = new Set(["bin/main.ts", "protocol/client.ts", "providers/index.ts"]);
  for (const path of reached) {
    const { imports = [] } = files.find((file) => file.path === path) ?? {};
    for (const { ours } of imports) if (ours && !stop(ours)) reached.add(ours);
  }
  return reached;
}

test("every module is reached from an entry point", () => {
  const reached = reachedFromEntryPoints();
  expect(offenders(({ path }) => !reached.has(path) && !path.endsWith(".d.ts"))).toEqual([]);
});

// Several operations may share one process. A helper process is a program of its own, so the rules spare
// its entry point and the files that only it imports.
test.each([
  ["changes the working folder", /\bchdir\(/],
  ["installs a signal handler", /\bprocess\.(on|once|addListener|prependListener)\(/],
  ["sleeps synchronously", /\bsleepSync\(|\bAtomics\.wait\(/],
])("nothing below cli %s", (_, pattern) => {
  const shared = reachedFromEntryPoints((path) => path.endsWith("-process.ts"));
  expect(shared).toContain("statebox/operations/create.ts");
  const isBelowCli = ({ path, folder }) => shared.has(path) && !["cli", "bin"].includes(folder);
  const found = offenders((file) => isBelowCli(file) && pattern.test(file.text));
  expect(found).toEqual([]);
});

test("statebox's operations never read the process's working folder", () => {
  expect(offenders(({ folder, text }) => folder === "statebox" && /\bprocess\.cwd\(/.test(text))).toEqual([]);
});

test("ui reaches a project through operations alone", () => {
  const isBelow = ({ ours = "" }) => /^(database|statebox)\/(?!operations\/|context\.ts)/.test(ours);
  expect(offenders(({ folder, imports }) => folder === "ui" && imports.some(isBelow))).toEqual([]);
});
