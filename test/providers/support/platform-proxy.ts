// The way out of a sandbox with a domain list, as Daytona's newer runners make it: a proxy that lets
// listed names through and signs TLS with an authority of its own, and the variables that name both.
import { connect, createServer } from "node:net";
import { makeAuthority, startTlsFront } from "../../support/tls.ts";

/** Every one of `hosts` leads to the plain HTTP server at `target`. No name is looked up. */
export async function startPlatformProxy(hosts, target) {
  const front = startTlsFront(target, { hosts, authority: makeAuthority() });
  const refused = [];
  const server = createServer((client) => {
    client.on("error", () => {});
    client.once("data", (head) => {
      const [method, authority] = head.toString().split(" ");
      if (method !== "CONNECT" || !hosts.some((host) => authority === `${host}:443`)) {
        refused.push(authority);
        return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      }
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      const upstream = connect(front.port, "127.0.0.1").on("error", () => client.destroy());
      client.pipe(upstream).pipe(client);
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const named = (value, ...names) => Object.fromEntries(names.map((name) => [name, value]));
  return {
    refused,
    requests: front.requests,
    wiring: {
      ...named(`http://127.0.0.1:${server.address().port}`, "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"),
      ...named("localhost,127.0.0.1,::1", "NO_PROXY", "no_proxy"),
      ...named(front.caFile, "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    },
    [Symbol.dispose]() {
      server.close();
      front.stop();
    },
  };
}
