// The trusted controller: the tasuku-runtime protocol, with one new container for each run.
import { handleRequest } from "./router.ts";
import { RunObject } from "./run/object.ts";

export { Outbound } from "./outbound/handler.ts";
export { Registry } from "./registry.ts";

// wrangler.jsonc gives a container's size to a class, so each size needs one.
export class StandardRun extends RunObject {}
export class BasicRun extends RunObject {}

export default { fetch: handleRequest } satisfies ExportedHandler<Cloudflare.Env>;
