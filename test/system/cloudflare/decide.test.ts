// The outbound handler's rules, one request at a time. Nothing here is sent anywhere.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { policyOf, withPlaceholders } from "../../../deploy/cloudflare/src/outbound/policy.ts";
import { decide } from "../../../runtime/egress/outbound/decide.ts";

const REPOSITORY = "https://github.com/acme/app";
const basic = (token) => `Basic ${btoa(`x-access-token:${token}`)}`;

function handler(egress) {
  const request = {
    agent: { name: "claude", prompt: "Hello" },
    repository: { url: `${REPOSITORY}.git`, token: "real-repository" },
    secrets: { ANTHROPIC_API_KEY: "real-model", SAME: "real-repository", READER: "real-reader", NOWHERE: "real-none" },
    secret_hosts: { SAME: ["api.github.com"], READER: ["api.github.com"] },
    egress,
  };
  const { containerRequest, credentials } = withPlaceholders(request);
  const placeholders = { ...containerRequest.secrets, token: containerRequest.repository.token };
  expect(JSON.stringify(containerRequest)).not.toContain("real-");
  return (method, url, name, more = []) => {
    const headers = name ? [["authorization", basic(placeholders[name])], ...more] : [];
    const decision = decide(policyOf(request), credentials, { method, url, headers });
    return decision.allowed ? (decision.headers[0]?.[1] ?? "allowed") : "refused";
  };
}

test.each([
  ["GET", `${REPOSITORY}.git/info/refs?service=git-upload-pack`, "token", basic("real-repository")],
  ["POST", `${REPOSITORY}/git-upload-pack`, "token", basic("real-repository")],
  ["POST", "https://api.anthropic.com/v1/messages", "ANTHROPIC_API_KEY", basic("real-model")],
  ["GET", "https://api.github.com/rate_limit", "READER", basic("real-reader")],
  ["GET", "https://example.com/", undefined, "allowed"],
])("the tier open lets %s %s out with %s", (method, url, name, expected) => {
  expect(handler({ tier: "open" })(method, url, name)).toBe(expected);
});

test.each([
  ["GET", `${REPOSITORY}.git/info/refs?service=git-receive-pack`, "token"],
  ["POST", `${REPOSITORY}.git/git-receive-pack`, "token"],
  ["POST", "https://example.com/any.git/git-%72eceive-pack", undefined],
  ["GET", `${REPOSITORY}.git/info/refs?service=git-upload-pack&service=other`, "token"],
  ["GET", `${REPOSITORY}-private.git/info/refs?service=git-upload-pack`, "token"],
  ["POST", `${REPOSITORY}/../other/git-upload-pack`, "token"],
  ["POST", `${REPOSITORY}/info/lfs/objects/batch`, "token"],
  ["PUT", `${REPOSITORY}/git-upload-pack`, "token"],
  ["POST", "http://github.com/acme/app/git-upload-pack", "token"],
  ["POST", "https://github.com:8443/acme/app/git-upload-pack", "token"],
  ["POST", "https://example.com/acme/app/git-upload-pack", "token"],
  ["GET", "https://api.github.com/user/repos", "token"],
  ["GET", "https://api.github.com/user/repos", "SAME"],
  ["POST", "https://api.github.com/repos/acme/app/issues", "READER"],
  ["POST", "http://api.anthropic.com/v1/messages", "ANTHROPIC_API_KEY"],
  ["POST", "https://api.anthropic.com.example.com/", "ANTHROPIC_API_KEY"],
  ["GET", "https://example.com/", "NOWHERE"],
])("even the tier open refuses %s %s with %s", (method, url, name) => {
  expect(handler({ tier: "open" })(method, url, name)).toBe("refused");
});

test("a write can't be dressed as a read", () => {
  const override = [["x-http-method-override", "DELETE"]];
  expect(handler({ tier: "open" })("GET", "https://api.github.com/repos/acme/app", "READER", override)).toBe("refused");
});

test("the other tiers allow the model API, fetching the repository, and the list", () => {
  const urls = [
    "https://api.anthropic.com/",
    `${REPOSITORY}/info/refs?service=git-upload-pack`,
    "http://a.example.com/",
  ];
  const others = [`${REPOSITORY}/issues`, "https://example.com/", "https://a.example.com:8443/", "http://192.0.2.1/"];
  const allowedAt = (egress) => [...urls, ...others].filter((url) => handler(egress)("GET", url) === "allowed");
  expect(allowedAt(undefined)).toEqual(urls.slice(0, 2));
  expect(allowedAt({ tier: "allowlist", allow: ["*.example.com"] })).toEqual(urls);
});

test("however a path is spelled, the repository's token goes only to that repository's fetch", () => {
  const send = handler({ tier: "open" });
  const piece = fc.constantFrom(
    "/",
    "/..",
    "/%2e%2e",
    "%2f",
    ".git",
    "/other",
    "/git-upload-pack",
    "?",
    "#",
    ";",
    "\\",
  );
  let added = 0;
  const property = fc.property(fc.array(piece, { maxLength: 4 }), (pieces) => {
    const url = new URL(`${REPOSITORY}${pieces.join("")}/git-upload-pack`);
    if (send("POST", url.href, "token") === "refused") return;
    added++;
    expect(url.pathname + url.search).toMatch(/^\/acme\/app(\.git)?\/+git-upload-pack$/);
  });
  fc.assert(property, { seed: 7, numRuns: 2000 });
  expect(added).toBeGreaterThan(0);
});
