// Runs a bundle in workerd with the bindings of wrangler.jsonc, until standard input closes. Needs Node.
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const { workerFolder, bundle, config, state, vars, platform, internet } = JSON.parse(process.argv[2]);
const require = createRequire(join(workerFolder, "package.json"));
const { Miniflare, convertV4MiniflareOptions } = require("miniflare");
const { unstable_getMiniflareWorkerOptions } = require("wrangler");

const { workerOptions } = unstable_getMiniflareWorkerOptions(config);
const { compatibilityDate, compatibilityFlags, bindings, durableObjects, r2Buckets } = workerOptions;
const texts = readdirSync(bundle).filter((name) => name.endsWith(".jsonc"));
const external = (address, http = {}) => ({ external: { address, http } });
const controller = {
  name: "controller",
  modulesRoot: bundle,
  modules: [
    { type: "ESModule", path: join(bundle, "worker.js") },
    ...texts.map((name) => ({ type: "Text", path: join(bundle, name) })),
  ],
  ...{ compatibilityDate, compatibilityFlags, durableObjects, r2Buckets },
  bindings: { ...bindings, ...vars },
  serviceBindings: { PLATFORM: external(platform) },
  outboundService: "internet",
};
// Whatever the Worker fetches arrives at the test's own server, and goes no further.
const outside = {
  name: "internet",
  compatibilityDate,
  modules: true,
  script: "export default { fetch: (request, env) => env.SERVER.fetch(request) }",
  serviceBindings: { SERVER: external(internet, { forwardedProtoHeader: "x-scheme" }) },
};
const miniflare = new Miniflare(
  convertV4MiniflareOptions({
    host: "127.0.0.1",
    port: 0,
    cf: false,
    telemetry: { enabled: false },
    resourcePersistencePath: state,
    workers: [controller, outside],
  }),
);
console.log((await miniflare.ready).origin);
process.stdin.resume().on("end", () => miniflare.dispose());
