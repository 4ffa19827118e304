import { expect, test } from "bun:test";
import { AREAS } from "../../runtime/protocol/codes/catalog.ts";
import { HTTP_STATUS } from "../../runtime/protocol/errors.ts";
import { Warning } from "../../runtime/protocol/schema.ts";
import { fieldErrors } from "../../runtime/protocol/validate.ts";
import { errorPage } from "../../scripts/error-page.ts";
import { projectRoot } from "../support/scratch.ts";
import { read } from "../support/statebox.ts";

const codes = AREAS.flatMap((area) => Object.keys(area.codes));
const sources = ["runtime/**/*.ts", "deploy/*/*.ts", "deploy/cloudflare/src/**/*.ts"]
  .flatMap((pattern) => [...new Bun.Glob(pattern).scanSync(projectRoot)])
  .filter((path) => !path.startsWith("runtime/protocol/codes/"))
  .map((path) => ({ path, text: read(projectRoot, path) }));

test("docs/errors.md is what `npm run build:errors` writes", () => {
  expect(read(projectRoot, "docs/errors.md")).toBe(errorPage());
});

test("each code is listed once, with a cause and a remedy in whole sentences", () => {
  expect(codes.filter((code, index) => codes.indexOf(code) !== index)).toEqual([]);
  expect(codes.filter((code) => !/^[a-z]+(_[a-z]+)*$/.test(code))).toEqual([]);
  const texts = AREAS.flatMap((area) => Object.values(area.codes)).flatMap(({ cause, remedy }) => [cause, remedy]);
  expect(texts.filter((text) => !/^[A-Z`].*\.$/.test(text))).toEqual([]);
});

test("each code in the catalog is raised somewhere", () => {
  // Comparing with a code is not raising it, and neither is a state or a kind of the same name.
  const notRaising = /(?:[=!]== |\bcase |\bkind: |\bstate: )"\w+"/g;
  const text = sources.map((source) => source.text.replace(notRaising, "")).join("\n");
  expect(codes.filter((code) => !text.includes(`"${code}"`))).toEqual([]);
});

test("each code with an HTTP status is in the catalog", () => {
  expect(Object.keys(HTTP_STATUS).filter((code) => !codes.includes(code))).toEqual([]);
});

test("only doctor, which prints remedies, loads the catalog's texts", () => {
  const loads = /^import (?!type )[^;]*\/codes\/[^"]+";/m;
  expect(sources.filter(({ text }) => loads.test(text)).map(({ path }) => path)).toEqual([
    "runtime/statebox/doctor/finding.ts",
  ]);
});

test("a code from a newer server is accepted, and the published type is any string", () => {
  expect(fieldErrors(Warning, { code: "from_a_newer_server", message: "" })).toEqual([]);
  expect(fieldErrors(Warning, { code: 1, message: "" })).toHaveLength(1);
  const declarations = [...new Bun.Glob("prebuilt/**/*.d.ts").scanSync(projectRoot)];
  expect(declarations.filter((path) => read(projectRoot, path).includes("schema_drift"))).toEqual([]);
  expect(read(projectRoot, "prebuilt/protocol/codes/catalog.d.ts")).toBe("export type Code = string;\n");
});
