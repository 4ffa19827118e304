import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { createMarkFinder, markSecrets } from "../../runtime/secrets/marks.ts";
import { createMasker, maskJson, secretSpellings } from "../../runtime/secrets/mask.ts";

// A small alphabet makes secrets that overlap, repeat and begin one another.
const word = (minLength, maxLength) => fc.string({ unit: fc.constantFrom("a", "b", "c"), minLength, maxLength });
const cases = [fc.array(word(1, 5), { minLength: 1, maxLength: 3 }), fc.array(word(0, 8), { maxLength: 8 })];

function maskedSlowly(text, secrets) {
  let result = "";
  let hiddenUntil = 0;
  for (let at = 0; at < text.length; at++) {
    const lengths = secrets.filter((secret) => text.startsWith(secret, at)).map(({ length }) => length);
    if (at >= hiddenUntil) result += lengths.length > 0 ? "***" : text[at];
    hiddenUntil = Math.max(hiddenUntil, ...lengths.map((length) => at + length));
  }
  return result;
}

test("masking gives the same bytes wherever the stream is cut", () => {
  const property = fc.property(...cases, (secrets, chunks) => {
    const masker = createMasker(secretSpellings(secrets));
    const masked = chunks.map((chunk) => String(masker.push(Buffer.from(chunk)))).join("") + masker.flush();
    expect(masked).toBe(maskedSlowly(chunks.join(""), secrets));
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

test("marks find exactly the secrets that are in a stream", () => {
  const property = fc.property(...cases, (secrets, chunks) => {
    const found = [];
    const find = createMarkFinder(markSecrets(secretSpellings(secrets), "key"), "key", (secret) =>
      found.push(String(secret)),
    );
    for (const chunk of chunks) find(Buffer.from(chunk));
    expect(found.sort()).toEqual([...new Set(secrets)].filter((secret) => chunks.join("").includes(secret)).sort());
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
});

test("a secret is known trimmed, in JSON and in a URL", () => {
  const secret = "line one\nline/two\n";
  const value = { [secret]: [secret.trim(), JSON.stringify(secret), `?k=${encodeURIComponent(secret)}`, 1] };
  expect(maskJson(value, secretSpellings([secret, ""]))).toEqual({ "***": ["***", '"***"', "?k=***", 1] });
});
