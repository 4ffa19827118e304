import { expect, test } from "bun:test";
import { httpAddress } from "../../runtime/git/gitmodules.ts";

test("an address from a commit becomes a plain http or https URL, or nothing", () => {
  const parent = "https://example.com:8443/team/app.git/";
  for (const [address, expected] of [
    ["../lib.git", "https://example.com:8443/team/lib.git"],
    ["./lib", "https://example.com:8443/team/app.git/lib"],
    ["git@example.com:team/lib.git", "https://example.com:8443/team/lib.git"],
    ["ssh://git@example.org:22/team/lib.git", "https://example.org/team/lib.git"],
    ["git://example.org/lib", "https://example.org/lib"],
    ["https://user:password@example.org/lib/?a#b", "https://example.org/lib"],
    ...["/srv/lib", "lib", "file:///srv/lib", "ext::true", "--option", ""].map((each) => [each, undefined]),
  ]) {
    expect([address, httpAddress(address, parent)]).toEqual([address, expected]);
  }
  expect(httpAddress("../lib", undefined)).toBeUndefined();
});
