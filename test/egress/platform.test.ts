import { expect, test } from "bun:test";
import { platformNetwork, platformProxy } from "../../runtime/egress/platform.ts";

const proxy = "http://proxy.example.com:3128";
const env = { HTTPS_PROXY: proxy, NO_PROXY: "a.example, localhost", SSL_CERT_FILE: import.meta.path };
const nothing = { proxies: {}, variables: {}, caFiles: [] };

test("the server's proxy and authority are handed on only where the platform governs egress", () => {
  for (const mode of ["enforce", "off"]) expect(platformNetwork(mode, env)).toEqual(nothing);
  expect(platformNetwork("provider", { HTTPS_PROXY: "", NO_PROXY: "a", SSL_CERT_FILE: "/missing" })).toEqual(nothing);
});

test("a run gets both spellings, and reaches its own servers directly", () => {
  const network = platformNetwork("provider", { ...env, NODE_EXTRA_CA_CERTS: env.SSL_CERT_FILE });
  const direct = "a.example,localhost,127.0.0.1,::1";
  expect(network.variables).toEqual({
    ...{ HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: direct, no_proxy: direct },
    NODE_USE_ENV_PROXY: "1",
  });
  expect(network.caFiles).toEqual([env.SSL_CERT_FILE]);
  expect(["https", "http"].map((scheme) => platformProxy(network, `${scheme}://b.example`))).toEqual([
    proxy,
    undefined,
  ]);
});
