// What can be checked of the image and the compose host without a container engine. run.ts does the rest.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { profileContents, profileNames, readProfile } from "../../../deploy/image/profiles.ts";
import manifest from "../../../package.json";
import { readSettings } from "../../../runtime/server/settings.ts";
import agents from "../../agents/package.json";
import { cleanEnv, exec } from "../../support/programs.ts";
import { lacks, projectRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { COMPOSE_FILE, readService, runOptions, tmpfsMounts, VOLUME_FILE } from "./compose.ts";
import { dockerfileArguments } from "./stand-ins.ts";

const TOKEN = { TASUKU_RUNTIME_TOKEN: "an-invented-token-for-tests" };
const helper = (name) => join(projectRoot, "deploy", "image", name);
const dockerfile = readFileSync(join(projectRoot, "Dockerfile"), "utf8");

describe("the compose file", () => {
  const service = readService(COMPOSE_FILE, TOKEN);

  test("is hardened, and listens on loopback", () => {
    expect(service).toMatchObject({
      user: "1000:1000",
      cap_drop: ["ALL"],
      security_opt: ["no-new-privileges:true"],
      read_only: true,
      pids_limit: 512,
      ports: ["127.0.0.1:8787:8787"],
    });
  });

  test("gives each tmpfs a size and an owner, and exec where programs are built", () => {
    const mounts = tmpfsMounts(service);
    const executable = ["/tmp", "/workspace", "/home/bun/go", "/home/bun/.cache", "/home/bun/.codex"];
    expect(Object.keys(mounts).sort()).toEqual([...executable, "/run/tasuku"].sort());
    for (const [path, options] of Object.entries(mounts)) {
      expect(options).toContain(executable.includes(path) ? "exec" : "noexec");
      expect(options.join()).toMatch(/uid=1000,gid=1000,mode=\d+,size=\d+[mg]$/);
    }
  });

  test("mounts every folder that the image gives the server", () => {
    const folders = dockerfile.match(/(?<=TASUKU_RUNTIME_(WORKSPACE|\w+_DIR)=)\S+/g);
    expect(folders).toHaveLength(4);
    expect(Object.keys(tmpfsMounts(service))).toEqual(expect.arrayContaining(folders));
  });

  test("passes on only real settings, and waits well past the server's drain", () => {
    const { unknown, drainSeconds } = readSettings(service.environment);
    expect(unknown).toEqual([]);
    expect(Number.parseInt(service.stop_grace_period, 10)).toBeGreaterThanOrEqual(drainSeconds + 60);
  });

  test("has no key that the image's test would leave out", () => {
    expect(runOptions(service, false)).toContain("--pids-limit=512");
    expect(() => runOptions({ ...service, privileged: true }, false)).toThrow("privileged");
  });

  test("the volume override changes nothing but /workspace", () => {
    const tmpfs = service.tmpfs.filter((entry) => !entry.startsWith("/workspace:"));
    expect(readService(VOLUME_FILE, {})).toEqual({ tmpfs, volumes: ["workspace:/workspace"] });
  });
});

const compose = [["docker-compose"], ["docker", "compose"]].find(
  (argv) => Bun.which(argv[0]) && Bun.spawnSync([...argv, "version"]).success,
);

describe.skipIf(lacks(compose, "Docker Compose"))("docker compose config", () => {
  // An empty file in place of a .env that the developer may keep in deploy/.
  const config = (files, env) =>
    exec([...compose, "--env-file=/dev/null", ...files.map((file) => `--file=${file}`), "config", "--format=json"], {
      env: cleanEnv({ HOME: process.env.HOME, ...env }),
    });

  test("accepts the file, and reads it as the image's test does", async () => {
    const env = { ...TOKEN, TASUKU_RUNTIME_PROFILE: "full", TASUKU_RUNTIME_MAX_RUNS: "2" };
    const { code, stdout, stderr } = await config([COMPOSE_FILE], env);
    expect([code, stderr]).toEqual([0, ""]);
    expect(JSON.parse(stdout).services.runtime).toMatchObject({
      image: "tasuku-runtime:full",
      build: { context: projectRoot, args: { AGENT_TOOLCHAIN_PROFILE: "full", INCLUDE_CLAUDE_CODE: "true" } },
      environment: env,
      tmpfs: readService(COMPOSE_FILE, env).tmpfs,
    });
  });

  test("with the override, has /workspace on the volume alone", async () => {
    const { code, stdout, stderr } = await config([COMPOSE_FILE, VOLUME_FILE], TOKEN);
    expect([code, stderr]).toEqual([0, ""]);
    expect(JSON.parse(stdout).services.runtime).toMatchObject({
      read_only: true,
      volumes: [{ type: "volume", target: "/workspace" }],
      tmpfs: readService(VOLUME_FILE, {}).tmpfs,
    });
  });

  test.each([[{}], [{ TASUKU_RUNTIME_TOKEN: "" }]])("with %j, says how to make a token", async (env) => {
    const { code, stderr } = await config([COMPOSE_FILE], env);
    expect(code).not.toBe(0);
    expect(stderr).toMatch(/TASUKU_RUNTIME_TOKEN.*openssl rand -hex 32/);
  });
});

describe("the profiles", () => {
  const programs = (name) => profileContents(name, true).holds.map((command) => command.split(" ")[0]);

  test("hold and lack what the manual promises", () => {
    const review = "git git-lfs patch unzip xz rg jq curl sqlite3 bun bunx node npm claude codex".split(" ");
    const added = ["cc", "c++", "python3", "pnpm", "yarn", "osv-scanner"];
    const last = ["go", "rustc", "cargo"];
    expect(programs("review")).toEqual(expect.arrayContaining(review));
    expect(programs("default")).toEqual(expect.arrayContaining([...review, ...added]));
    expect(programs("default")).toEqual(expect.arrayContaining(["node-gyp", "python3-config"]));
    expect(programs("full")).toEqual(expect.arrayContaining([...review, ...added, ...last]));
    expect(readProfile("review").lacks).toEqual(expect.arrayContaining([...added, ...last]));
    expect(readProfile("default").lacks).toEqual(last);
  });

  test("pin the Bun and the agents that the other tests run", () => {
    const { npm, claude_code } = readProfile("review");
    // OpenCode is there to test the ACP client, and is in no image.
    const { "opencode-ai": _, ...shipped } = agents.dependencies;
    const tested = Object.entries({ bun: manifest.dependencies.bun, ...shipped });
    expect([...npm, claude_code].sort()).toEqual(tested.map((pair) => pair.join("@")).sort());
  });

  test.each(profileNames())("%s has a stage that builds on the profile it extends", (name) => {
    const parent = readProfile(name).extends;
    expect(dockerfile).toContain(`FROM ${parent ? `profile-${parent}` : "${BASE_IMAGE}"} AS profile-${name}\n`);
    expect(dockerfile).toMatch(new RegExp(`install.sh /usr/local/share/tasuku/${name}\\s`));
  });

  test.each([
    ["holds: []\nnpm: [yarn]", "exact version"],
    ["holds: []\napt: [a b]", "a name without spaces"],
    ["holds: []\npip: [a]", "pip"],
  ])("%j is refused", (text, message) => {
    expect(() => readProfile("odd", writeFiles(scratch(), { "odd.yml": text }))).toThrow(message);
  });
});

describe("the build", () => {
  const plan = (...args) => exec([process.execPath, helper("plan.ts"), ...args]);

  test("takes every image from an argument with an exact tag", () => {
    const defaults = dockerfileArguments();
    const stages = dockerfile.match(/(?<= AS )\S+$/gm);
    const sources = dockerfile.match(/(?<=^FROM |--from=)\S+/gm).filter((source) => !stages.includes(source));
    expect(sources.pop()).toBe("profile-${AGENT_TOOLCHAIN_PROFILE}");
    expect(sources).toHaveLength(5);
    for (const source of sources) expect(defaults[source.slice(2, -1)]).toMatch(/:(v?\d+\.\d+\.\d+|\w+-\d{8})/);
  });

  test.each([
    ["python", "true", '"python" is not a toolchain profile. Choose one of: default, full, review.\n'],
    ["review", "0", 'INCLUDE_CLAUDE_CODE must be true or false, not "0".\n'],
  ])("refuses %s with %s", async (profile, include, stderr) => {
    expect(await plan(scratch(), profile, include)).toMatchObject({ code: 2, stderr });
  });

  test("without Claude Code, installs none and checks that there is none", async () => {
    const folder = scratch();
    expect((await plan(folder, "full", "false")).code).toBe(0);
    const read = (path) => readFileSync(join(folder, path), "utf8");
    expect([read("claude-code/npm"), read("check/lacks")]).toEqual(["", "claude\n"]);
    expect(read("check/holds")).not.toContain("claude");
  });

  test("fails on a tool that is missing, and on one that should be", async () => {
    const check = (files) => exec(["sh", helper("check.sh"), writeFiles(scratch(), files)]);
    expect((await check({ holds: "git --version\n", lacks: "no-such-tool\n" })).code).toBe(0);
    const { code, stderr } = await check({ holds: "no-such-tool --version\n", lacks: "git\n" });
    expect(code).toBe(1);
    expect(stderr).toMatch(/holds "no-such-tool --version", which failed.*\n.*lacks git/);
  });
});
