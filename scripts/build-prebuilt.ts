// Writes prebuilt/, the JavaScript and types of the two libraries: bun run build:prebuilt [--check]
// They are committed because Node runs no TypeScript from node_modules, and an install from a git URL can't count on
// a build step: Bun runs no `prepare`, and with one npm's global install fails.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { parseArgs } from "node:util";
import { VERSION } from "../runtime/protocol/version.ts";
import { root, run, script } from "./build.ts";

type Files = Map<string, string>;

const ENTRIES = ["protocol/client", "providers/index"];
const FOLDER = join(root, "prebuilt");

/** To an outside program a code is any string: it may raise its own, and a newer server may send new ones. */
const CATALOG = "protocol/codes/catalog";
const OPEN_CODE = "export type Code = string;\n";

/**
 * The libraries read only the version from package.json. Dropping the rest keeps a new dependency
 * from making them stale.
 */
const versionOnly: Bun.BunPlugin = {
  name: "version only",
  setup(build) {
    build.onLoad({ filter: /\/package\.json$/ }, () => ({ loader: "json", contents: `{"version":"${VERSION}"}` }));
  },
};

async function javascript(): Promise<Files> {
  // The bundler names its sources relative to the working folder.
  process.chdir(root);
  const { outputs } = await Bun.build({
    entrypoints: ENTRIES.map((entry) => join(root, "runtime", `${entry}.ts`)),
    root: join(root, "runtime"),
    target: "browser",
    packages: "external",
    // Both libraries must share one TasukuError, for `instanceof`.
    splitting: true,
    naming: { chunk: "chunk-[hash].js" },
    plugins: [versionOnly],
  });
  return new Map(await Promise.all(outputs.map(async (file) => [join(file.path), await file.text()] as const)));
}

/** The type declarations of the entry points, and of everything that they import. */
function declarations(): Files {
  const emitted = mkdtempSync(join(tmpdir(), "tasuku-types-"));
  try {
    run([process.execPath, "node_modules/.bin/tsc", "--project", "tsconfig.prebuilt.json", "--outDir", emitted]);
    const files: Files = new Map();
    const modules = new Set(ENTRIES);
    for (const module of modules) {
      const source = module === CATALOG ? OPEN_CODE : readFileSync(join(emitted, `${module}.d.ts`), "utf8");
      const text = source.replace(/"(\.\.?\/[^"]+)\.ts"/g, (_, path: string) => {
        modules.add(join(dirname(module), path));
        return `"${path}.js"`;
      });
      files.set(`${module}.d.ts`, text);
    }
    return files;
  } finally {
    rmSync(emitted, { recursive: true, force: true });
  }
}

function committed(): Files {
  const paths = readdirSync(FOLDER, { recursive: true, encoding: "utf8" }).filter((path) => /\.(js|ts)$/.test(path));
  return new Map(paths.map((path) => [path, readFileSync(join(FOLDER, path), "utf8")]));
}

await script(async () => {
  const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
  const wanted: Files = new Map([...(await javascript()), ...declarations()]);
  const present = committed();
  const stale = [...new Set([...wanted.keys(), ...present.keys()])].filter((p) => wanted.get(p) !== present.get(p));
  if (check && stale.length > 0) {
    throw new Error(
      `prebuilt/ is behind the source (${stale.join(", ")}). Run \`npm run build:prebuilt\` and commit it.`,
    );
  }
  for (const path of stale) {
    const [file, text] = [join(FOLDER, path), wanted.get(path)];
    mkdirSync(dirname(file), { recursive: true });
    if (text === undefined) rmSync(file);
    else writeFileSync(file, text);
    console.error(`${text === undefined ? "Removed" : "Wrote"} ${relative(root, file)}`);
  }
});
