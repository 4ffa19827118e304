// A program that depends on the package. Its arguments are a server's address and token.
import { createClient, TasukuError } from "tasuku-runtime/client";
import { decodeProfile, TasukuError as ProviderError, withSandbox } from "tasuku-runtime/providers";

const [url, token] = process.argv.slice(2);
const client = createClient({ url, token });
const run = await client.createRun({ command: ["echo", "from the client"] });
const events = [];
for await (const event of client.events(run.id)) events.push(event.type);

// Profiles insist on https, so their requests are led back to the same plain server.
const options = {
  run: {},
  secrets: { organization: { DAYTONA_API_KEY: "an-invented-key" } },
  fetch: (address, init) => fetch(url + address.slice(new URL(address).origin.length), init),
};
const config = { base_url: "https://example.com", auth_header_template: `Bearer ${token}`, timeout_minutes: 5 };
const external = decodeProfile({ provider: "EXTERNAL_RUNTIME", config });
const leased = await withSandbox(external, options, (lease) => lease.client.getRun(run.id));
const missing = await client.getRun("absent").catch((error) => error);

// Daytona's clients are CommonJS, and are loaded on first use. This server refuses their call, which shows that they ran.
const sizes = { cpu: 1, memory_gb: 1, disk_gb: 1, auto_stop_minutes: 5 };
const daytona = { provider: "DAYTONA", config: { ...sizes, api_url: "https://app.daytona.io/api", snapshot: "any" } };
const refused = await withSandbox(daytona, options, () => undefined).catch((error) => error);

console.log(
  JSON.stringify({
    output: await (await client.output(run.id, "stdout")).text(),
    lastEvent: events.at(-1),
    state: leased.state,
    oneErrorClass: missing instanceof TasukuError && missing instanceof ProviderError,
    daytona: refused.message,
  }),
);
