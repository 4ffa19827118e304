// A program that depends on the package. Its arguments are a server's address and token.
import { createClient, TasukuError } from "tasuku-runtime/client";
import { decodeProfile, TasukuError as ProviderError, withSandbox } from "tasuku-runtime/providers";

const [url, token] = process.argv.slice(2);
const client = createClient({ url, token });
const run = await client.createRun({ command: ["echo", "from the client"] });
const events = [];
for await (const { event } of client.events(run.id)) events.push(event.type);

const config = { base_url: url, auth_header_template: `Bearer ${token}`, timeout_minutes: 5 };
const leased = await withSandbox(decodeProfile({ provider: "EXTERNAL_RUNTIME", config }), {}, (lease) =>
  lease.client.getRun(run.id),
);
const missing = await client.getRun("absent").catch((error) => error);

// Daytona's clients are CommonJS, and are loaded on first use. This server refuses them, which shows that they ran.
const daytona = { api_url: url, cpu: 1, memory_gb: 1, disk_gb: 1, auto_stop_minutes: 5, snapshot: "any" };
const refused = await withSandbox(
  { provider: "DAYTONA", config: daytona },
  { secrets: { DAYTONA_API_KEY: "key" } },
  () => {
    throw new Error("There is no Daytona here");
  },
).catch((error) => error);

console.log(
  JSON.stringify({
    output: await (await client.output(run.id, "stdout")).text(),
    lastEvent: events.at(-1),
    state: leased.state,
    oneErrorClass: missing instanceof TasukuError && missing instanceof ProviderError,
    daytona: refused.code ?? String(refused),
  }),
);
