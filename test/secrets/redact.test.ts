import { expect, test } from "bun:test";
import { MASK } from "../../runtime/protocol/spellings.ts";
import { redactUrls } from "../../runtime/secrets/redact.ts";

test.each([
  ["a postgres://me:p@s:s/@example.com/db b@example.com", `a postgres://me:${MASK}@example.com/db b@example.com`],
  [`https://:${"x".repeat(5000)}@example.com`, `https://:${MASK}@example.com`],
  ["https://me@example.com:8080/?token=abc&x=1", `https://me@example.com:8080/?token=${MASK}&x=1`],
  ["://:".repeat(500_000), "://:".repeat(500_000)],
])("a URL's password is hidden, however long or odd the text (%#)", (text, expected) => {
  expect(redactUrls(text)).toBe(expected);
});
