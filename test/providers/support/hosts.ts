// A host of each provider, with a profile that leads to it. `held()` counts what it still holds of any lease.
import { Database } from "bun:sqlite";
import { startServer } from "../../support/server.ts";
import { startTlsFront } from "../../support/tls.ts";
import { CONTROLLER_TOKEN, startController } from "../../system/cloudflare/support/controller.ts";
import { DAYTONA_KEY, daytonaProfile, startDaytona } from "./daytona.ts";

export function makeDatabase() {
  const database = new Database(":memory:");
  database.run("CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO users VALUES (1, 'Al')");
  return database.serialize();
}

export async function startExternal(settings = {}) {
  const server = await startServer({ ISOLATION: "off", ...settings });
  const front = startTlsFront(server.url);
  const config = { base_url: front.url, auth_header_template: "Bearer ${secrets.HOST_TOKEN}", timeout_minutes: 5 };
  return {
    server,
    front,
    profile: { provider: "EXTERNAL_RUNTIME", config },
    secrets: { HOST_TOKEN: server.token },
    secretName: "HOST_TOKEN",
    credentialMode: "INLINE",
    held: async () => (await server.client.listRuns()).runs.length,
    stop: () => Promise.all([front.stop(), server.stop()]),
  };
}

export function startDaytonaHost() {
  const daytona = startDaytona();
  return {
    front: daytona.front,
    profile: daytonaProfile(),
    secrets: { DAYTONA_API_KEY: DAYTONA_KEY },
    secretName: "DAYTONA_API_KEY",
    credentialMode: "INLINE",
    held: () => daytona.living().length,
    stop: daytona.stop,
  };
}

export async function startCloudflare(vars = {}) {
  const controller = await startController(vars);
  const front = startTlsFront(controller.url);
  return {
    controller,
    front,
    profile: { provider: "CLOUDFLARE_CONTAINER", config: { instance_class: "basic" } },
    secrets: { TASUKU_CONTROLLER_URL: front.url, TASUKU_CONTROLLER_TOKEN: CONTROLLER_TOKEN },
    secretName: "TASUKU_CONTROLLER_TOKEN",
    credentialMode: "OUTBOUND",
    async held() {
      const stored = (await controller.storedKeys()).some((key) => key.startsWith("runs/"));
      return Math.max((await controller.client.listRuns()).runs.length, controller.platform.living().length, +stored);
    },
    stop: () => Promise.all([front.stop(), controller.stop()]),
  };
}
