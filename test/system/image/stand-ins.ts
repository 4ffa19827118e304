// Makes the Dockerfile's base and source images from Debian and conda-forge, where no image registry can be reached.
// Each has the paths that the Dockerfile takes from the real one. They stay in the engine's store, and are never pushed.
import { appendFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { projectRoot, scratch } from "../../support/scratch.ts";
import { must } from "./engine.ts";

const HOST_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt";
const AUTHORITIES = "/usr/local/share/host-authorities.pem";
const NPM = "usr/local/lib/node_modules/npm";
// As in Debian's own images. Otherwise dpkg waits for the disk after every file.
const UNSYNCED = "--dpkgopt=force-unsafe-io";
const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** The Dockerfile's arguments, with their defaults. */
export function dockerfileArguments() {
  const text = readFileSync(join(projectRoot, "Dockerfile"), "utf8");
  return Object.fromEntries([...text.matchAll(/^ARG (\w+)=(.+)$/gm)].map(([, name, value]) => [name, value]));
}

async function conda(...args) {
  const prefix = join(scratch("conda"), "prefix");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await must(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...args]);
  return prefix;
}

async function place(from, root, path) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  await must(["cp", "-a", from, join(root, path)]);
}

/** Each fills `root` with what it adds to the base. `version` is the one in the default image's tag. */
const SOURCES = {
  async NODE_IMAGE(root, version) {
    const prefix = await conda(`nodejs=${version}`);
    await place(join(prefix, "lib/node_modules/npm"), root, NPM);
    await place(join(prefix, "include/node"), root, "usr/local/include/node");
    // This Node needs its shared libraries, so it travels inside the one folder that the Dockerfile copies.
    await place(join(prefix, "bin/node"), root, `${NPM}/stand-in/bin/node`);
    const libraries = (await must(["ldd", join(prefix, "bin/node")])).matchAll(/(\S+) => (\S+)/g);
    for (const [, name, path] of [...libraries].filter((match) => match[2].startsWith(prefix))) {
      cpSync(path, join(root, NPM, "stand-in/lib", name), { dereference: true });
    }
    // The real Node uses Debian's libstdc++. Nine tenths of this one are debugging data, which would skew the sizes.
    await must(["strip", "--strip-debug", join(root, NPM, "stand-in/lib/libstdc++.so.6")]);
    const bin = join(root, "usr/local/bin");
    mkdirSync(bin);
    writeFileSync(join(bin, "node"), `#!/bin/sh\nexec /${NPM}/stand-in/bin/node "$@"\n`, { mode: 0o755 });
    symlinkSync(`/${NPM}/bin/npm-cli.js`, join(bin, "npm"));
  },
  // Any version: conda-forge lags behind the project's own image.
  async OSV_SCANNER_IMAGE(root) {
    await place(join(await conda("--no-deps", "osv-scanner"), "bin/osv-scanner"), root, "osv-scanner");
  },
  async GO_IMAGE(root, version) {
    const prefix = await conda("--no-deps", `go=${version}`);
    await place(join(prefix, "go"), root, "usr/local/go");
    for (const name of ["go", "gofmt"]) {
      await must(["cp", "--remove-destination", join(prefix, "bin", name), join(root, "usr/local/go/bin")]);
    }
    appendFileSync(join(root, "usr/local/go/go.env"), "CC=gcc\nCXX=g++\n");
  },
  async RUST_IMAGE(root, version) {
    const target = `${await must(["uname", "-m"])}-unknown-linux-gnu`;
    const prefix = await conda("--no-deps", `rust=${version}`, `rust-std-${target}=${version}`);
    for (const name of ["bin", "lib"]) await place(join(prefix, name), root, `opt/rust/${name}`);
    mkdirSync(join(root, "usr/local/bin"), { recursive: true });
    symlinkSync("/opt/rust/bin/rustc", join(root, "usr/local/bin/rustc"));
  },
};

async function makeBase(engine, tag, suite) {
  const archive = join(scratch("base"), "base.tar");
  const slim = ["doc", "info", "locale", "man"].map((name) => `--dpkgopt=path-exclude=/usr/share/${name}/*`);
  const authorities = `--customize-hook=upload ${HOST_AUTHORITIES} ${AUTHORITIES}`;
  await must(["mmdebstrap", "--quiet", "--variant=minbase", ...slim, UNSYNCED, authorities, suite, archive]);
  // A build step trusts the package mirrors that this machine trusts.
  const changes = [`ENV PATH=${PATH}`, `ENV NODE_EXTRA_CA_CERTS=${AUTHORITIES}`];
  await engine.call(["import", ...changes.flatMap((change) => ["--change", change]), archive, tag]);
}

async function makeSource(engine, tag, base, fill) {
  const context = scratch("context");
  mkdirSync(join(context, "root"));
  await fill(join(context, "root"));
  writeFileSync(join(context, "Dockerfile"), `FROM ${base}\nCOPY root /\n`);
  await engine.call(["build", "--tag", tag, context]);
}

const NEEDED = {
  review: ["NODE_IMAGE"],
  default: ["NODE_IMAGE", "OSV_SCANNER_IMAGE"],
  full: Object.keys(SOURCES),
};

/** Returns the build arguments that put the stand-ins in place. A tag changes with all that went into its image. */
export async function makeStandIns(engine, profile) {
  const defaults = dockerfileArguments();
  const recipe = readFileSync(import.meta.path, "utf8") + readFileSync(HOST_AUTHORITIES, "utf8") + defaults.BASE_IMAGE;
  const ensure = async (name, make) => {
    const digest = Bun.SHA256.hash(recipe + defaults[name], "hex").slice(0, 12);
    const tag = `localhost/tasuku-stand-in/${name.toLowerCase()}:${digest}`;
    if (await engine.hasImage(tag)) return tag;
    console.log(`Making a stand-in for ${defaults[name]}`);
    await make(tag, /:v?([^-]+)/.exec(defaults[name])[1]);
    return tag;
  };
  const base = await ensure("BASE_IMAGE", (tag, suite) => makeBase(engine, tag, suite));
  const images = { BASE_IMAGE: base };
  for (const [name, fill] of Object.entries(SOURCES)) {
    const make = (tag, version) => makeSource(engine, tag, base, (root) => fill(root, version));
    images[name] = NEEDED[profile].includes(name) ? await ensure(name, make) : base;
  }
  return images;
}
