// The Cloudflare Worker: a trusted controller that speaks the tasuku-runtime protocol, and starts a
// new container for each run. router.ts takes requests, registry.ts admits runs, run/ drives one
// run, outbound/ filters a container's traffic, and store/ writes to R2.
import { handleRequest } from "./router.ts";
import { RunObject } from "./run/object.ts";

export { Outbound } from "./outbound/handler.ts";
export { Registry } from "./registry.ts";

// wrangler.jsonc sets the container size for each Durable Object class, so each size needs its own
// class.
export class StandardRun extends RunObject {}
export class BasicRun extends RunObject {}

export default { fetch: handleRequest } satisfies ExportedHandler<Cloudflare.Env>;
