import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { stringify } from "yaml";
import { readDocument } from "../../../runtime/files/read-document.ts";
import { decodeCatalog, decodeProfile } from "../../../runtime/providers/index.ts";
import { daytonaProfile } from "../../providers/support/daytona.ts";
import { exec, tasukuRuntime } from "../../support/programs.ts";
import { projectRoot, scratch, writeFiles } from "../../support/scratch.ts";

const folder = scratch("profiles");
const saved = (name, content) => join(writeFiles(folder, { [name]: content }), name);
const failure = (name, content, decode = decodeProfile) =>
  readDocument(saved(name, content), decode).then(
    () => "no error",
    (error) => error.message.replaceAll(`${folder}/`, ""),
  );

const profile = daytonaProfile({ network_allow_list: ["example.com", "*.example.org"] });
const json = JSON.stringify(profile, null, 2);
const spellings = {
  "p.json": json,
  "p.jsonc": `// Café\n${json.replace('"config"', '/* note */ "config"').replace(/\n}$/, ",\n}")}`,
  "P.YML": `# Café\n---\n${stringify(profile)}---\n`,
  "p.yaml": stringify(profile, { defaultStringType: "QUOTE_SINGLE", indent: 4 }),
  "flow.yml": json,
  "json.txt": `// no extension to go by\n${json}`,
  "yaml.txt": stringify(profile),
};
const encodings = {
  "UTF-8": (text) => text,
  "BOM and CRLF": (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`,
  CR: (text) => text.replaceAll("\n", "\r"),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
};

describe("readDocument", () => {
  test.each(Object.keys(encodings))("reads every format in %s, and finds the line of an error", async (encoding) => {
    for (const [name, text] of Object.entries(spellings)) {
      expect(await readDocument(saved(name, encodings[encoding](text)), decodeProfile)).toEqual(profile);
      const line = text.split("\n").findIndex((content) => content.includes("*.example.org")) + 1;
      expect(await failure(name, encodings[encoding](text.replace("*.example.org", "192.0.2.0/24")))).toStartWith(
        `${name}, line ${line}: config.network_allow_list.1: must be a hostname`,
      );
    }
  });

  test("follows anchors and merges", async () => {
    const text = `version: 1
profiles:
  a: {provider: CLOUDFLARE_CONTAINER, config: &small {instance_class: basic}}
  b: {provider: CLOUDFLARE_CONTAINER, config: {<<: *small}}
`;
    const { profiles } = await readDocument(saved("providers.yml", text), decodeCatalog);
    expect(profiles.b).toEqual(profiles.a);
  });

  const bomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`).join("\n");
  test.each([
    ["a.json", '{\n"provider": "DAYTONA",\n"provider": "DAYTONA"}', "line 3: this key is given twice"],
    ["a.json", '{\n"provider": "DAYTONA"\n"config": {}}', "line 3: not valid JSON: comma expected"],
    ["a.json", '{"provider": "DAYTONA", "config": {},\n"__proto__": {}}', "line 2: __proto__: is not a known field"],
    ["a.json", "// nothing\n", "line 1: it is empty"],
    ["a.json", "[]", "line 1: the document: must be a mapping"],
    ["a.json", "[".repeat(200_000), "line 1: it is nested too deeply"],
    ["a.yml", "[".repeat(20_000), "line 1: "],
    ["a.yml", "provider: A\nprovider: B", "line 2: this key is given twice"],
    ["a.yml", "```yaml\nprovider: A\n```", "line 1: a Markdown code fence"],
    ["a.yml", "provider:\u00a0A\nconfig: {}", "line 1: a no-break space"],
    ["a.json", "{\n“provider”: 1}", "line 2: curly quotes"],
    ["a.yml", "config:\n\tcpu: 1", "line 2: YAML is indented with spaces"],
    ["a.yml", "provider: A\n---\nprovider: B", "line 2: a second document"],
    ["a.yml", "config:\n  hosts:\n    - *.example.com", "line 3: this alias has no anchor"],
    ["a.yml", `k0: &a0 x\n${bomb}`, "line 2: the aliases expand too far"],
    ["a.yml", "config: {}\nprovider: daytona", "line 2: provider: must be one of: CLOUDFLARE_CONTAINER, DAYTONA"],
    ["a.yml", 'provider: DAYTONA\n"con\\e[2Jfig": 1', 'line 2: "con\\u001b[2Jfig": is not a known field'],
    ["a.yml", Buffer.from("provider: A", "utf16le").swap16(), "line 1: there is a NUL character, as in UTF-16"],
    ["a.yml", Buffer.from("provider: A\n# Café", "latin1"), "line 2: this is not valid UTF-8"],
    ["a.yml", "#".repeat(300_000), "larger than the limit of 256 KiB"],
  ])("explains mistake %#", async (name, content, expected) => {
    expect(await failure(name, content)).toContain(expected);
  });

  test("answers any damage with the profile, or with a line that never quotes a value", async () => {
    const damage = fc.string({ unit: fc.constantFrom(..."{}[]:,\"'#&*!|>-?%@`\\\n\t x"), maxLength: 4 });
    const edits = [fc.constantFrom(...Object.keys(spellings)), fc.nat(), fc.nat(3), damage];
    const property = fc.asyncProperty(...edits, async (name, position, cut, inserted) => {
      const text = spellings[name];
      const at = position % text.length;
      const message = await failure(name, text.slice(0, at) + inserted + text.slice(at + cut));
      for (const line of message.split("\n")) expect(line).toMatch(/^no error$|^[\w.]+, line \d+: \S/);
    });
    await fc.assert(property, { seed: 7, numRuns: 1000 });
    expect(await failure("a.yml", 'config: {api_key: "hush\\q"}')).toMatch(/^(?!.*hush).*line 1: not valid YAML/);
  });
});

describe("tasuku-runtime check-provider", () => {
  const check = (file) => exec([tasukuRuntime, "check-provider", file], { cwd: folder });

  test("accepts the example profile, and a file of named profiles", async () => {
    const example = await check(join(projectRoot, "deploy", "daytona", "profile.yml"));
    expect(example).toMatchObject({ code: 0, stdout: expect.stringContaining("a valid DAYTONA profile"), stderr: "" });
    saved("providers.yml", stringify({ version: 1, default: "big", profiles: { big: profile } }));
    expect((await check("providers.yml")).stdout).toBe("providers.yml: valid profiles: big (DAYTONA, the default)\n");
  });

  test("exits 2 and names each bad field", async () => {
    saved("bad.yml", "provider: EXTERNAL_RUNTIME\nconfig:\n  base_url: http://example.com\n  timeout_minute: 5\n");
    expect(await check("bad.yml")).toEqual({
      code: 2,
      stdout: "",
      stderr: `bad.yml, line 2: config.auth_header_template: is required
bad.yml, line 2: config.timeout_minutes: is required
bad.yml, line 3: config.base_url: must be an https URL
bad.yml, line 4: config.timeout_minute: is not a known field (did you mean timeout_minutes?)
`,
    });
    expect(await check("absent.yml")).toEqual({ code: 2, stdout: "", stderr: "absent.yml: there is no such file.\n" });
  });
});
