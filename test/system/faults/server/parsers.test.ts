// Seeded properties of the parsers in runtime/protocol and of git's diff, each against another way to the answer.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join, normalize } from "node:path";
import * as fc from "fast-check";
import { listFileChanges, readPatch } from "../../../../runtime/git/changes.ts";
import { createClient } from "../../../../runtime/protocol/client.ts";
import { TasukuError } from "../../../../runtime/protocol/errors.ts";
import { hostMatches } from "../../../../runtime/protocol/hosts.ts";
import * as http from "../../../../runtime/protocol/http.ts";
import { parseParameter, Wait, WholeNumber, waitSeconds } from "../../../../runtime/protocol/parameters.ts";
import { relativePathProblem } from "../../../../runtime/protocol/path-rules.ts";
import { requestDigest } from "../../../../runtime/protocol/request-digest.ts";
import { decodeRunRequest } from "../../../../runtime/protocol/request-rules.ts";
import { parseRetryAfter } from "../../../../runtime/protocol/retry.ts";
import { newRun } from "../../../../runtime/protocol/run.ts";
import { decodeText } from "../../../../runtime/protocol/text.ts";
import { fieldErrors } from "../../../../runtime/protocol/validate.ts";
import { git, makeRepository } from "../../../support/programs.ts";
import { isFull, seed, TIMEOUT } from "./support.ts";

function property(name, arbitraries, check, runs = 200) {
  const holds = fc.asyncProperty(...arbitraries, async (...values) => void (await check(...values)));
  test(name, () => fc.assert(holds, { seed, numRuns: runs * (isFull ? 25 : 1) }), TIMEOUT);
}

/** The result, or undefined after a refusal. Any other failure is the parser's fault. */
function attempt(parse) {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof TasukuError)) throw error;
  }
}

const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 8 });
const unicode = fc.string({ unit: "binary" });
const accepts = (fields) => !!attempt(() => decodeRunRequest({ command: ["true"], ...fields }));

property(
  "Content-Range is taken exactly when its numbers are in order",
  [fc.nat(20), fc.nat(20), fc.nat(20)],
  (start, last, total) => {
    const expected = start <= last && last < total ? { start, end: last + 1, total } : undefined;
    expect(attempt(() => http.parseContentRange(`bytes ${start}-${last}/${total}`))).toEqual(expected);
  },
);

property(
  "a count, a wait or a Retry-After is a sane number, or is refused",
  [madeOf(..."019.-+ex \n", "9".repeat(20), "true")],
  (text) => {
    const count = parseParameter(WholeNumber(), text) ?? undefined;
    expect(count).toBe(
      [...text].every((digit) => "019".includes(digit)) && Number.isSafeInteger(+text) ? +text : undefined,
    );
    const wait = fieldErrors(Wait, text).length === 0 ? attempt(() => waitSeconds(text)) : undefined;
    if (wait !== undefined)
      expect(wait).toBe(text === "true" ? Infinity : Math.min(Math.abs(Number.parseFloat(text)), 86_400));
    expect(parseRetryAfter(text) ?? 0).toBeGreaterThanOrEqual(0);
  },
);

property("only the token itself is the token", [madeOf("a", "b"), madeOf("a", "b")], (token, given) => {
  for (const sent of [given, token, token + token, token.slice(1)]) {
    const request = new Request("http://localhost/", { headers: { authorization: `Bearer ${sent}` } });
    expect(http.hasBearerToken(request, token)).toBe(sent === token);
  }
});

property(
  "text is the same in every encoding, and any bytes are text or refused",
  [unicode, fc.uint8Array()],
  (rest, noise) => {
    const text = `a\n${rest}`;
    const utf16 = () => Buffer.from(`\uFEFF${text}`, "utf16le");
    for (const bytes of [Buffer.from(text), Buffer.from(`\uFEFF${text}`), utf16(), utf16().swap16()]) {
      expect(decodeText(bytes, "file")).toBe(text);
    }
    expect(attempt(() => decodeText(noise, "file"))?.isWellFormed() ?? true).toBe(true);
  },
);

property(
  "a ref is taken exactly when git takes it and it is no option",
  [madeOf(..."aaaé/./-+@{~^: \\", ".lock")],
  (ref) => {
    const isValid = !/^[-+]/.test(ref) && Bun.spawnSync(["git", "check-ref-format", "--allow-onelevel", ref]).success;
    expect(accepts({ repository: { bundle: "0".repeat(64), ref } })).toBe(isValid);
  },
  100,
);

property(
  "a path that is taken stays inside its folder and outside .git",
  [madeOf("a", ".", "..", "/", ".git", ".GIT")],
  (path) => {
    if (!relativePathProblem(path)) expect(normalize(path)).not.toMatch(/^\/|(^|\/)(\.\.|\.git)(\/|$)/i);
  },
);

property(
  "a URL that is taken is http, with no credential",
  [madeOf("http://", "HTTPS://", "file://", "ext::"), madeOf(..."aa@:/\\?# \t-")],
  (scheme, rest) => {
    const url = scheme + rest;
    if (accepts({ repository: { url } }))
      expect(new URL(url)).toMatchObject({ protocol: expect.stringMatching(/^https?:$/), username: "", password: "" });
  },
);

const labels = fc.array(fc.constantFrom("a", "aa", "b"), { minLength: 1, maxLength: 3 });
property("a wildcard matches whole labels below it, in any case", [labels, labels], (host, suffix) => {
  const isBelow = host.length > suffix.length && Bun.deepEquals(host.slice(-suffix.length), suffix);
  expect(hostMatches(`${host.join(".").toUpperCase()}.`, [`*.${suffix.join(".")}`])).toBe(isBelow);
});

property(
  "a request's digest follows its content, not its order or its secrets",
  [fc.dictionary(unicode, unicode), unicode],
  async (env, secret) => {
    const digest = await requestDigest({ command: ["a"], env, secrets: { KEY: "one" } });
    const reversed = Object.fromEntries(Object.entries(env).reverse());
    expect(await requestDigest({ secrets: { KEY: secret }, env: reversed, command: ["a"] })).toBe(digest);
    expect(await requestDigest({ command: ["a"], env: { ...env, A: `${env.A}!` }, secrets: { KEY: "one" } })).not.toBe(
      digest,
    );
  },
);

property(
  "events come once and in order, wherever their stream is split or cut",
  [fc.array(unicode), fc.array(fc.nat(400)), fc.integer({ min: 1, max: 9 })],
  async (texts, cuts, size) => {
    const events = [
      ...texts.map((text) => ({ type: "output", stream: "stdout", offset: 0, text })),
      { type: "end", run: newRun("a") },
    ];
    const ends = cuts.values();
    const fetch = async (_, { headers }) => {
      const frames = events.map((event, index) => http.HEARTBEAT_FRAME + http.eventFrame(index + 1, event));
      const bytes = Buffer.from(frames.slice(headers["last-event-id"] ?? 0).join("")).subarray(0, ends.next().value);
      const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      return new Response(
        new ReadableStream({ pull: (stream) => (pieces.length ? stream.enqueue(pieces.shift()) : stream.close()) }),
      );
    };
    const client = createClient({ url: "http://localhost", fetch, retry: { attempts: Infinity, maxDelayMs: 0 } });
    expect(await Array.fromAsync(client.events("a"))).toEqual(
      events.map((event, index) => ({ ...event, id: index + 1 })),
    );
  },
  40,
);

let repository;
const fates = fc.dictionary(
  madeOf(..."a:\t\n \"'\\*-0語"),
  fc.tuple(
    fc.constantFrom("added", "modified", "deleted", "renamed", "binary", "same"),
    fc.integer({ min: 1, max: 5 }),
  ),
);
property(
  "git's diff is read as exactly the changes made, whatever the files' names",
  [fates, fc.nat(600)],
  async (files, maxBytes) => {
    repository ??= makeRepository();
    const entries = Object.entries(files).map(([name, [fate, count]], index) => ({
      path: `:${name}`,
      fate,
      count,
      index,
    }));
    const tree = (contentOf) => {
      git(repository, "rm", "-rfq", "--ignore-unmatch", ".");
      for (const [path, content] of entries.map(contentOf)) if (content) writeFileSync(join(repository, path), content);
      git(repository, "add", "--all");
      return git(repository, "write-tree");
    };
    const lines = ({ index, count }) => `${Bun.SHA256.hash(String(index), "hex")}\n`.repeat(count);
    const from = tree((file) => [file.path, ["added", "binary"].includes(file.fate) ? "" : lines(file)]);
    const to = tree((file) => [
      file.fate === "renamed" ? `${file.path}.new` : file.path,
      { deleted: "", binary: `\0${lines(file)}`, modified: `${lines(file)}more\n` }[file.fate] ?? lines(file),
    ]);
    const expected = entries
      .filter(({ fate }) => fate !== "same")
      .map(({ path, fate, count }) => ({
        path,
        status: fate,
        additions: { added: count, modified: 1 }[fate] ?? 0,
        deletions: fate === "deleted" ? count : 0,
        ...{ renamed: { path: `${path}.new`, old_path: path }, binary: { status: "added", binary: true } }[fate],
      }));
    const options = { cwd: repository };
    expect(new Set(await listFileChanges(from, to, options))).toEqual(new Set(expected));

    const [whole, cut] = await Promise.all([Infinity, maxBytes].map((limit) => readPatch(from, to, limit, options)));
    expect(cut.truncated).toBe(Buffer.byteLength(whole.text) > maxBytes);
    expect(Buffer.byteLength(cut.text.replace(/\n$/, ""))).toBeLessThanOrEqual(maxBytes);
    expect(`\n${whole.text}`).toStartWith(`\n${cut.text}`.replace(/\n?$/, "\n"));
  },
  12,
);
