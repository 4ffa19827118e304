// Whatever the manual names exists.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { scripts } from "../../../package.json";
import { exec, statebox, tasukuRuntime } from "../../support/programs.ts";
import { projectRoot } from "../../support/scratch.ts";
import { PAGES, page } from "./support.ts";

const anchorsOf = (path) =>
  [...page(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test.each(PAGES)("%s has no broken link, and names no missing script or file", (path) => {
  const text = page(path);
  const links = [...text.matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(path), file) : path;
    return !existsSync(join(projectRoot, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  const unknownScripts = [...text.matchAll(/(?<!setup ")(?<!-- )\b(?:npm|bun) run ([\w:]+)/g)].filter(
    ([, name]) => !(name in scripts) && !existsSync(join(projectRoot, `${name}.ts`)),
  );
  const files = [...text.matchAll(/`((?:runtime|test|deploy|\.ci|\.github)\/[\w./-]*)`/g)].filter(
    ([, file]) => !existsSync(join(projectRoot, file)),
  );
  expect([...links, ...unknownScripts, ...files].map(([whole]) => whole)).toEqual([]);
});

test("the README's table lists every page", () => {
  const listed = [...page("README.md").matchAll(/^\| \[.*?\]\((.*?)\)/gm)].map(([, path]) => path);
  expect(listed.sort()).toEqual(PAGES.filter((path) => !path.endsWith("README.md")).sort());
});

test("every flag that the manual gives a command is one that its help lists", async () => {
  const used = new Map();
  const calls = PAGES.flatMap((path) => [...page(path).matchAll(/(?:^|`)(statebox|tasuku-runtime) ([^`#\n]*)/gm)]);
  for (const [, program, rest] of calls) {
    const [, command] = /^((?:sandbox |agent |snapshot )?[a-z][a-z-]*)?/.exec(rest);
    const key = `${program} ${command ?? ""}`.trim();
    used.set(key, [...(used.get(key) ?? []), ...(rest.split(" -- ")[0].match(/--[a-z-]+/g) ?? [])]);
  }
  expect(used.size).toBeGreaterThan(10);
  for (const [key, flags] of used) {
    const [program, ...command] = key.split(" ");
    const { stdout } = await exec([program === "statebox" ? statebox : tasukuRuntime, ...command, "--help"]);
    expect(stdout).toContain(`Usage: ${key}`);
    expect(
      flags.filter((flag) => !new RegExp(`${flag}(?![a-z-])`).test(stdout)),
      key,
    ).toEqual([]);
  }
});
