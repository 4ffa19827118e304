import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { ALL_PLATFORMS } from "../../../scripts/build.ts";
import { exec } from "../../support/programs.ts";
import { lacks, projectRoot } from "../../support/scratch.ts";

const inFolder = (folder) => readdirSync(join(projectRoot, folder)).map((name) => join(folder, name));
const clean = { code: 0, stdout: "", stderr: "" };

test.skipIf(lacks(Bun.which("actionlint"), "actionlint"))("actionlint accepts the workflows", async () => {
  expect(await exec(["actionlint", ...inFolder(".github/workflows")], { cwd: projectRoot })).toEqual(clean);
});

test.skipIf(lacks(Bun.which("shellcheck"), "shellcheck"))("the shell scripts are clean POSIX sh", async () => {
  const scripts = [...inFolder("scripts"), ...inFolder("runtime/bin")].filter((path) => !path.endsWith(".ts"));
  const argv = ["shellcheck", "--shell=sh", "--external-sources", "install.sh", ...scripts];
  expect(await exec(argv, { cwd: projectRoot })).toEqual(clean);
});

test("a release tries every binary, and builds every profile without Claude Code", () => {
  const { jobs } = parse(readFileSync(join(projectRoot, ".github/workflows/release.yml"), "utf8"));
  expect(jobs.try.strategy.matrix.include.map(({ platform }) => platform).sort()).toEqual(ALL_PLATFORMS.toSorted());
  const profiles = inFolder("profiles").flatMap((path) => /(\w+)\.yml$/.exec(path)?.[1] ?? []);
  expect(jobs.images.strategy.matrix.profile.toSorted()).toEqual(profiles.sort());
  expect(jobs.images.steps.find(({ run }) => run?.includes("docker build")).run).toContain("INCLUDE_CLAUDE_CODE=false");
});
