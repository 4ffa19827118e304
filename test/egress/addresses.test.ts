import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { mayDial, parseRanges } from "../../runtime/egress/addresses.ts";
import { parseTarget } from "../../runtime/egress/target.ts";
import { proxyVariables } from "../../runtime/egress/variables.ts";

const hostOf = (spelling) => parseTarget("CONNECT", `${spelling}:443`)?.host;

test("private, loopback and link-local addresses are refused in any spelling", () => {
  const spellings = `127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 127.0.0.1. %31%32%37.0.0.1 0 0.0.0.0 10.0.0.1
    172.16.0.1 192.168.1.1 169.254.169.254 0xa9fea9fe 100.64.0.1 100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1
    224.0.0.1 240.0.0.1 255.255.255.255 [::] [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::127.0.0.1]
    [::ffff:0:7f00:1] [64:ff9b::7f00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [fe80::1] [fec0::1] [fd00:ec2::254]
    [ff02::1]`.split(/\s+/);
  expect(spellings.filter((spelling) => !/^[\d.]+$|:/.test(hostOf(spelling) ?? ""))).toEqual([]);
  expect(spellings.filter((spelling) => mayDial(hostOf(spelling), []))).toEqual([]);
});

test("public addresses pass, and private ones where a range covers them", () => {
  const open = ["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"];
  expect(open.filter((address) => !mayDial(address, []))).toEqual([]);
  const ranges = parseRanges("10.1.0.0/16, fd00::/8 127.0.0.1");
  expect(ranges).toEqual(["10.1.0.0/16", "fd00::/8", "127.0.0.1/32"]);
  const tried = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "127.0.0.1", "10.2.0.1", "127.0.0.2", "::1", "0.0.0.0", "x"];
  expect(tried.filter((address) => mayDial(address, ranges))).toEqual(tried.slice(0, 4));
});

test("a bad range is named", () => {
  expect(parseRanges(" ")).toEqual([]);
  for (const bad of ["10/8", "10.0.0.0/33", "10.0.0.0/", "010.0.0.0/8", "::/129", "example.com", "1.1.1.1/8/8"]) {
    expect(() => parseRanges(`10.0.0.0/8,${bad}`)).toThrow(`"${bad}"`);
  }
});

test("a request names exactly one host", () => {
  expect(parseTarget("GET", "http://user@Example.COM.:8080?a/../%zz")).toEqual({
    host: "example.com",
    port: 8080,
    forward: { path: "/?a/../%zz", authority: "example.com.:8080" },
  });
  expect(parseTarget("CONNECT", "example.com:80").port).toBe(80);
  const bad = ["GET /", "GET https://a.test/", "GET http://a.test\\@b.test/", "CONNECT a.test", "CONNECT a.test:0"];
  for (const line of [...bad, "CONNECT a.test:65536", "CONNECT a@b.test:1", "CONNECT *.a.test:1", "CONNECT a..b:1"]) {
    expect(parseTarget(...line.split(" "))).toBeUndefined();
  }
});

test("no input makes the parsers throw, or lets a line break through", () => {
  const pieces = [
    "GET ",
    "CONNECT ",
    "http://",
    "a",
    ".",
    ":",
    "80",
    "[",
    "]",
    "@",
    "\r\n",
    "\n",
    "%",
    " HTTP/1.1",
    "/",
  ];
  const property = fc.property(fc.array(fc.constantFrom(...pieces)), (parts) => {
    const targets = [parseTarget("GET", `http://${parts.join("")}`), parseTarget("CONNECT", parts.join(""))];
    expect(targets.flatMap((target) => [target?.host, target?.forward?.authority]).join("")).not.toMatch(/[\r\n]/);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("loopback goes through the proxy only where the rules let it reach the host's", () => {
  const direct = (policy, privateRanges) =>
    proxyVariables("url", { policy, alwaysAllow: [], privateRanges }, 4000).NO_PROXY;
  expect(direct({ tier: "open" }, [])).toBe("localhost,127.0.0.1,::1,0.0.0.0");
  expect(direct({ tier: "none" }, ["127.0.0.0/8"])).toBe("localhost,127.0.0.1,::1,0.0.0.0");
  expect(direct({ tier: "allowlist", allow: ["127.0.0.1"] }, ["127.0.0.0/8"])).toBe("localhost,127.0.0.1:4000");
});
