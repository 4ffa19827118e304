import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import {
  decodeCatalog,
  decodeProfile,
  renderHeader,
  secretReader,
  selectProfile,
  TasukuError,
} from "../../runtime/providers/index.ts";
import { daytonaProfile } from "./support/daytona.ts";

const seeded = { seed: 7, numRuns: 300 };
const cloudflare = (config = { instance_class: "basic" }) => ({ provider: "CLOUDFLARE_CONTAINER", config });
const external = (config = {}) => ({
  provider: "EXTERNAL_RUNTIME",
  config: {
    base_url: "https://runtime.example.com",
    auth_header_template: "Bearer ${secrets.TOKEN}",
    timeout_minutes: 30,
    ...config,
  },
});

function problems(value, decode = decodeProfile) {
  try {
    decode(value);
    return {};
  } catch (error) {
    if (!(error instanceof TasukuError)) throw error;
    expect(error).toMatchObject({ code: "invalid_profile", kind: "usage" });
    return Object.fromEntries(error.errors.map(({ path, message }) => [path, message]));
  }
}
const badPaths = (value, decode) => Object.keys(problems(value, decode)).sort();

describe("decodeProfile", () => {
  test.each([cloudflare(), external(), daytonaProfile()])("returns a $provider profile as it is", (profile) => {
    expect(decodeProfile(structuredClone(profile))).toEqual(profile);
  });

  test.each([cloudflare(), external(), daytonaProfile()])("gives no field of $provider a default", (profile) => {
    for (const field of Object.keys(profile.config).filter((name) => name !== "snapshot")) {
      const { [field]: _, ...config } = profile.config;
      expect(problems({ ...profile, config })).toEqual({ [`/config/${field}`]: "is required" });
    }
  });

  test("names every bad field at once, at each level", () => {
    const profile = { ...daytonaProfile({ cpu: "2", disk_gb: 1.5, memory_gb: 0, snapshot: "a/b", Image: "x" }), x: 1 };
    expect(problems(profile)).toEqual({
      "/x": "is not a known field",
      "/config/Image": "is not a known field (did you mean image?)",
      "/config/cpu": "must be a positive integer, without quotes",
      "/config/memory_gb": "must be a positive integer, without quotes",
      "/config/disk_gb": "must be a positive integer, without quotes",
      "/config/snapshot": expect.stringContaining("must be pinned"),
    });
  });

  test("says where Daytona's key goes, without repeating it", () => {
    expect(() => decodeProfile(daytonaProfile({ api_key: "dtn_misplaced" }))).toThrow(/secret DAYTONA_API_KEY/);
    expect(() => decodeProfile(daytonaProfile({ api_key: "dtn_misplaced" }))).not.toThrow(/dtn_misplaced/);
  });

  test("keeps max_instances and wrangler's type names out of a profile", () => {
    const profile = cloudflare({ instance_class: "standard-1", max_instances: 3 });
    expect(badPaths(profile)).toEqual(["/config/instance_class", "/config/max_instances"]);
  });

  test.each([
    "http://app.daytona.io/api",
    "https://app.daytona.io:8443/api",
    "https://app.daytona.io.example.com/api",
    "https://proxy.app.daytona.io/api",
    "https://app.daytona.io@example.com/api",
    "https://user@app.daytona.io/api",
    "https://app.daytona.io\\@example.com",
    "app.daytona.io",
  ])("refuses the api_url %s", (api_url) => {
    expect(badPaths(daytonaProfile({ api_url }))).toEqual(["/config/api_url"]);
  });

  test.each([
    ...["http://runtime.example.com", "https:runtime.example.com", "https://*.example.com", " https://example.com"],
    ...["https://user:pw@example.com", "https://@example.com", "https://example.com/?a", "https://exa\nmple.com"],
    ...[
      "192.0.2.1",
      "192.0.2.1.",
      "192.0.2.1..",
      "3221225985",
      "0xc0000201",
      "0300.0.2.1",
      "192.513",
      "１９２。０。２。１",
    ].map((host) => `https://${host}`),
    ...["https://%31%39%32.0.2.1", "https://[2001:db8::1]", "https://[::ffff:192.0.2.1]:8443"],
  ])("refuses the base_url %j", (base_url) => {
    expect(badPaths(external({ base_url }))).toEqual(["/config/base_url"]);
  });

  test("refuses any IPv4 address in any base and grouping", () => {
    const spell = (number, radix) => ({ 8: "0", 10: "", 16: "0x" })[radix] + number.toString(radix);
    const parts = [fc.nat(2 ** 32 - 1), fc.nat(3), fc.constantFrom(8, 10, 16)];
    const property = fc.property(...parts, (address, dots, radix) => {
      const leading = [24, 16, 8].slice(0, dots).map((shift) => (address >>> shift) & 255);
      const host = [...leading, address % 2 ** (32 - 8 * dots)].map((part) => spell(part, radix)).join(".");
      expect(problems(external({ base_url: `https://${host}` }))["/config/base_url"]).toContain("IP address");
      expect(badPaths(daytonaProfile({ network_allow_list: [host] }))).toEqual(["/config/network_allow_list/0"]);
    });
    fc.assert(property, seeded);
  });

  test.each(["https://localhost:8443", "https://1st.example.com/behind/a/proxy/", "HTTPS://Bücher.example.com"])(
    "takes the base_url %s",
    (base_url) => expect(badPaths(external({ base_url }))).toEqual([]),
  );

  test("takes only hostnames in network_allow_list", () => {
    const hosts = [
      "example.com",
      "*.example.com",
      "192.0.2.0/24",
      "2001:db8::1",
      "example.com:443",
      "a.com,b.com",
      "*",
    ];
    expect(badPaths(daytonaProfile({ network_allow_list: hosts }))).toEqual(
      [2, 3, 4, 5, 6].map((index) => `/config/network_allow_list/${index}`),
    );
  });

  test.each([
    ["tasuku-runtime-0.1.0", true],
    ["localhost:5000/tasuku:1", true],
    [`example.com/tasuku@sha256:${"a".repeat(64)}`, true],
    ["example.com/tasuku:latest", false],
    ["example.com:5000/tasuku", false],
    ["example.com/tasuku:1\nRUN id", false],
  ])("snapshot %j is valid: %p", (snapshot, valid) => {
    expect(badPaths(daytonaProfile({ snapshot }))).toEqual(valid ? [] : ["/config/snapshot"]);
  });

  test.each(["", "Bearer ${secrets.A}\r\nX: y", "Bearer ${env.A}", "${{ secrets.A }}", "${secrets.A", "$secrets.A"])(
    "refuses the template %j",
    (auth_header_template) => {
      expect(badPaths(external({ auth_header_template }))).toEqual(["/config/auth_header_template"]);
    },
  );

  test("answers any value, in any field, with a profile or with field errors", () => {
    const profiles = fc.constantFrom(
      cloudflare(),
      external(),
      daytonaProfile({ network_allow_list: [], image: "a:1" }),
    );
    const property = fc.property(profiles, fc.nat(), fc.jsonValue(), (profile, pick, value) => {
      const fields = Object.keys(profile.config);
      const field = fields[pick % fields.length];
      const paths = badPaths({ ...profile, config: { ...profile.config, [field]: value } });
      expect(paths.filter((path) => !path.startsWith(`/config/${field}`))).toEqual([]);
      expect(badPaths(value)).not.toEqual([]);
      expect(badPaths({ ...profile, provider: value })).toEqual(["/provider"]);
      expect(badPaths({ version: 1, profiles: { a: value } }, decodeCatalog)).not.toEqual([]);
    });
    fc.assert(property, seeded);
  });
});

describe("secret templates", () => {
  const secrets = { organization: { A: "org-a", B: "org-b" }, repository: async (name) => ({ A: "repo-a" })[name] };

  test("read the profile's own scope, and never the other", async () => {
    const template = "Key ${secrets.A}:${secrets.B}";
    expect(await renderHeader(template, secretReader(secrets, "organization"))).toBe("Key org-a:org-b");
    expect(await renderHeader("${secrets.A}", secretReader(secrets, "repository"))).toBe("repo-a");
    await expect(renderHeader(template, secretReader(secrets, "repository"))).rejects.toMatchObject({
      code: "secret_missing",
      message: "The secret B is not set at repository scope.",
    });
  });

  test.each(["EMPTY", "constructor"])("count %s as missing", async (name) => {
    await expect(secretReader({ organization: { EMPTY: "" } }, "organization")(name)).rejects.toThrow(name);
  });

  test("give the value exactly, or refuse it by name; never a line break", async () => {
    const pieces = fc.constantFrom("\r", "\n", "\0", "\u2028", "$&", "${secrets.A}", "a", " ", "é");
    const property = fc.asyncProperty(fc.array(pieces, { maxLength: 4 }), async (parts) => {
      const value = `hush${parts.join("")}`;
      const read = secretReader({ organization: { A: value } }, "organization");
      const outcome = await renderHeader("Bearer ${secrets.A}", read).catch((error) => error);
      if (/^[ -~]+$/.test(value)) return void expect(outcome).toBe(`Bearer ${value}`);
      expect(outcome).toMatchObject({ code: "secret_invalid", message: expect.stringContaining("secret A ") });
      expect(Bun.inspect({ ...outcome, text: outcome.message })).not.toContain("hush");
    });
    await fc.assert(property, seeded);
  });
});

describe("named profiles", () => {
  const profiles = { small: cloudflare(), daytona: daytonaProfile(), home: external(), big: cloudflare() };
  const catalog = decodeCatalog({ version: 1, default: "big", profiles });
  const repository = { default: "home", kinds: { review: "small", implement: "daytona" } };

  test.each([
    [{ name: "big", kind: "review", repository }, "big", "name"],
    [{ kind: "review", repository }, "small", "kind"],
    [{ kind: "constructor", repository }, "home", "repository"],
    [{ kind: "review", repository: { default: null, kinds: {} } }, "big", "instance"],
    [{}, "big", "instance"],
  ])("%j selects %s", (choice, name, chosenBy) => {
    expect(selectProfile(catalog, choice)).toEqual({ name, profile: profiles[name], scope: "organization", chosenBy });
  });

  test("a repository's own profile has the repository's scope, and can't replace the instance's default", () => {
    const repositoryProfiles = { big: external() };
    expect(selectProfile(catalog, { name: "big", repositoryProfiles }).scope).toBe("repository");
    expect(selectProfile(catalog, { repositoryProfiles }).profile).toEqual(profiles.big);
  });

  test("an unknown name is an error, not a reason to fall back", () => {
    expect(() => selectProfile(catalog, { kind: "review", repository: { kinds: { review: "toString" } } })).toThrow(
      'There is no sandbox profile "toString", which the repository chose for the kind "review".',
    );
    expect(() => selectProfile({ version: 1, profiles })).toThrow("there is no default");
  });

  test("the document is strict, and a newer one is refused as that", () => {
    const document = { default: "none", profile: {}, profiles: { "a b": cloudflare(), c: cloudflare({}) } };
    expect(badPaths(document, decodeCatalog)).toEqual([
      "/default",
      "/profile",
      "/profiles/a b",
      "/profiles/c/config/instance_class",
      "/version",
    ]);
    expect(problems({ version: 2, hosts: [] }, decodeCatalog)).toEqual({
      "/version": expect.stringContaining("upgrade"),
    });
  });
});
