// The releases here hold a small script in the binary's place; binary.test.ts installs a real one.
import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { ALL_PLATFORMS } from "../../../scripts/build.ts";
import { eventually, isRoot, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { succeed } from "./machine.ts";
import { hostReleases, install, installerOptions, installScript, lacksCurl, thisPlatform } from "./release-host.ts";

setDefaultTimeout(120_000);

const BOTH = ["statebox", "tasuku-runtime"];
const asset = (platform) => `tasuku-runtime-${platform}.gz`;

function release(program) {
  const files = Object.fromEntries(ALL_PLATFORMS.map((name) => [asset(name), Bun.gzipSync(program(name))]));
  const sums = Object.entries(files).map(([name, bytes]) => `${Bun.SHA256.hash(bytes, "hex")}  ${name}\n`);
  return { ...files, SHA256SUMS: sums.join("") };
}

const working = (version) => release((platform) => `#!/bin/sh\necho ${version} ${platform}\n`);

/** A host with 1.0.0, with 2.0.0 as the latest, and with `more`. */
function setUp(more = {}) {
  const releases = { "1.0.0": working("1.0.0"), "2.0.0": working("2.0.0"), ...more };
  const host = hostReleases((version, name) => releases[version]?.[name], "2.0.0");
  const folder = join(scratch("a user's $HOME"), "bin");
  const env = { STATEBOX_RELEASE_URL: host.url, STATEBOX_INSTALL_DIR: folder };
  return { ...host, folder, env, installed: async () => (await succeed([join(folder, "statebox")])).trim() };
}

function fakeProgram(text) {
  const path = join(writeFiles(scratch(), { program: `#!/bin/sh\n${text}\n` }), "program");
  chmodSync(path, 0o755);
  return path;
}

const uname = (system, machine) => fakeProgram(`case $1 in -s) echo ${system} ;; -m) echo ${machine} ;; esac`);

describe.skipIf(lacksCurl)("install.sh", () => {
  test("installs the latest release under both names, and says that the folder is not on PATH", async () => {
    using host = setUp();
    const { code, stdout, stderr } = await install(host.env);
    expect({ code, stdout }).toEqual({ code: 0, stdout: "" });
    expect(stderr).toContain(`Add ${host.folder} to your PATH`);
    expect(await host.installed()).toBe(`2.0.0 ${thisPlatform}`);
    expect(readdirSync(host.folder).sort()).toEqual(BOTH);
    expect(readlinkSync(join(host.folder, "statebox"))).toBe("tasuku-runtime");
  });

  test.each(["1.0.0", "v1.0.0"])("STATEBOX_VERSION=%s replaces the file by a rename", async (version) => {
    using host = setUp();
    await install(host.env);
    const before = statSync(join(host.folder, "tasuku-runtime")).ino;
    await install({ ...host.env, STATEBOX_VERSION: version, STATEBOX_RELEASE_URL: `${host.url}/` });
    expect(await host.installed()).toStartWith("1.0.0");
    expect(statSync(join(host.folder, "tasuku-runtime")).ino).not.toBe(before);
  });

  test("a user's default is ~/.local/bin", async () => {
    using host = setUp();
    const HOME = scratch("home");
    await install({ STATEBOX_RELEASE_URL: host.url, HOME }, { programs: { id: fakeProgram("echo 1000") } });
    expect(readdirSync(join(HOME, ".local", "bin")).sort()).toEqual(BOTH);
  });

  const canMount = isRoot && Bun.which("unshare") && Bun.spawnSync(["unshare", "--mount", "true"]).success;
  const withMount = (mount, ...args) => [
    Bun.which("unshare"),
    "--mount",
    "sh",
    "-ec",
    `${mount}; shift; exec "$@"`,
    "sh",
    ...args,
  ];
  const lacksMounts = lacks(canMount, "root and mount namespaces");
  const mount = { mount: Bun.which("mount") };

  test.skipIf(lacksMounts)("root's default is /usr/local/bin", async () => {
    using host = setUp();
    const folder = scratch();
    const prefix = withMount('mount --bind "$1" /usr/local/bin', folder);
    await install({ STATEBOX_RELEASE_URL: host.url }, { prefix, programs: mount });
    expect(readdirSync(folder).sort()).toEqual(BOTH);
  });

  test.skipIf(lacksMounts)("a full disk is named", async () => {
    using host = setUp({ "2.0.0": release(() => "#".repeat(1 << 20)) });
    mkdirSync(host.folder);
    const prefix = withMount('mount -t tmpfs -o size=64k tmpfs "$1"', host.folder);
    const { code, stderr } = await install(host.env, { prefix, programs: mount });
    expect(code).toBe(1);
    expect(stderr).toMatch(/No space left.*could not unpack/s);
  });

  test.each([
    ["Linux", "x86_64", "ldd (GNU libc) 2.36", "0", "linux-amd64"],
    ["Linux", "aarch64", "ldd (GNU libc) 2.36", "0", "linux-arm64"],
    ["Linux", "x86_64", "musl libc", "0", "linux-amd64-musl"],
    ["Linux", "aarch64", "musl libc", "0", "linux-arm64-musl"],
    ["Darwin", "x86_64", "", "0", "darwin-amd64"],
    ["Darwin", "x86_64", "", "1", "darwin-arm64"],
    ["Darwin", "arm64", "", "0", "darwin-arm64"],
  ])("%s on %s (ldd: %s, Rosetta: %s) gets %s", async (system, machine, libc, translated, platform) => {
    using host = setUp();
    const ldd = fakeProgram(`echo '${libc}' >&2; exit 1`);
    await install(host.env, {
      programs: { uname: uname(system, machine), ldd, sysctl: fakeProgram(`echo ${translated}`) },
    });
    expect(await host.installed()).toBe(`2.0.0 ${platform}`);
  });

  const busybox = Bun.which("busybox");
  test.skipIf(lacks(busybox, "busybox"))("works with BusyBox's shell and tools, as on Alpine", async () => {
    using host = setUp();
    const applets = "sh wget sha256sum gzip awk mktemp mkdir mv ln rm chmod uname id".split(" ");
    await install(host.env, {
      programs: { curl: null, ...Object.fromEntries(applets.map((name) => [name, busybox])) },
    });
    expect(await host.installed()).toStartWith("2.0.0");
  });

  for (const tool of ["shasum", "openssl"]) {
    test.skipIf(lacks(Bun.which(tool), tool))(`checks the download with ${tool}`, async () => {
      using host = setUp();
      await install(host.env, { programs: { sha256sum: null, shasum: null, [tool]: Bun.which(tool) } });
      expect(await host.installed()).toStartWith("2.0.0");
    });
  }

  const ours = asset(thisPlatform);
  test.each([
    ["a changed download", { ...working("3"), [ours]: working("4")[ours] }, {}, "does not match its checksum"],
    [
      "a short download",
      { ...working("3"), [ours]: working("3")[ours].slice(0, 20) },
      {},
      "does not match its checksum",
    ],
    ["no checksums", { ...working("3"), SHA256SUMS: undefined }, {}, "v3.0.0/SHA256SUMS."],
    ["a page in place of checksums", { ...working("3"), SHA256SUMS: "<html>" }, {}, `does not list ${ours}`],
    ["a missing binary", { ...working("3"), [ours]: undefined }, {}, `v3.0.0/${ours}.`],
    ["a binary that does not start", release(() => "#!/bin/sh\nexit 127\n"), {}, "does not start here"],
    ["no way to check", working("3"), { sha256sum: null, shasum: null }, "sha256sum, shasum or openssl"],
    ["no way to download", working("3"), { curl: null }, "curl or wget"],
    ["another processor", working("3"), { uname: uname("Linux", "riscv64") }, "no build for riscv64"],
    ["another system", working("3"), { uname: uname("FreeBSD", "amd64") }, "no build for FreeBSD"],
  ])("%s is refused, and the installed version stays", async (_, files, programs, message) => {
    using host = setUp({ "3.0.0": files });
    await install(host.env);
    const result = await install({ ...host.env, STATEBOX_VERSION: "3.0.0" }, { programs });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(await host.installed()).toStartWith("2.0.0");
    expect(readdirSync(host.folder).sort()).toEqual(BOTH);
  });

  test.each([
    ["no address", () => ({ STATEBOX_RELEASE_URL: "" }), "no address to download from"],
    ["another scheme", (url) => ({ STATEBOX_RELEASE_URL: url.replace("http", "ftp") }), "must start with https://"],
    ["a password", (url) => ({ STATEBOX_RELEASE_URL: url.replace("//", "//me:hunter2@") }), "user name or password"],
    ["a path as the version", () => ({ STATEBOX_VERSION: "1/../../x" }), "STATEBOX_VERSION must be"],
    ["a folder below a file", () => ({ STATEBOX_INSTALL_DIR: join(installScript, "bin") }), "can't write to"],
    [
      "a folder in a command's place",
      () => ({ STATEBOX_INSTALL_DIR: writeFiles(scratch(), { "statebox/notes": "" }) }),
      "statebox is a folder",
    ],
  ])("%s is refused before any request", async (_, settings, message) => {
    using host = setUp();
    const result = await install({ ...host.env, ...settings(host.url) });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toContain("hunter2");
    expect(host.requests).toEqual([]);
  });

  test("Ctrl-C during the download leaves the installed version, and nothing else", async () => {
    const stalled = new Response(new ReadableStream({ start: (stream) => stream.enqueue(new Uint8Array(9)) }));
    using host = setUp({ "3.0.0": { ...working("3"), [ours]: stalled } });
    await install(host.env);
    const options = installerOptions({ ...host.env, STATEBOX_VERSION: "3.0.0" });
    const child = Bun.spawn(["sh", installScript], { ...options, detached: true, stderr: "ignore" });
    await eventually(() => host.requests.includes(`/releases/download/v3.0.0/${ours}`));
    process.kill(-child.pid, "SIGINT");
    expect(await child.exited).toBe(130);
    expect(await host.installed()).toStartWith("2.0.0");
    expect(readdirSync(host.folder).sort()).toEqual(BOTH);
  });

  test("a copy of the script that broke off does nothing", async () => {
    using host = setUp();
    const text = readFileSync(installScript, "utf8");
    const script = join(writeFiles(scratch(), { cut: text.slice(0, text.indexOf("  mv -f")) }), "cut");
    expect((await install(host.env, { script })).code).not.toBe(0);
    expect(host.requests).toEqual([]);
  });
});
