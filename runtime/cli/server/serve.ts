import type { Log } from "../../runs/settings.ts";
import { type RunningServer, startServer } from "../../server/server.ts";
import { readSettings } from "../../server/settings.ts";

const log: Log = (level, message, fields) => {
  console.log(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
};

/**
 * Serves until the first SIGTERM or SIGINT, and then drains. A second signal ends the grace period
 * early. SIGHUP reads the token file again.
 */
export async function serve(onListening?: (url: string) => void): Promise<never> {
  const settings = readSettings(process.env);
  delete process.env.TASUKU_RUNTIME_TOKEN;
  const [first, second] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  let signals = 0;
  for (const name of ["SIGTERM", "SIGINT"]) process.on(name, () => (++signals === 1 ? first : second).resolve());
  // Log instead of crashing, so that a bug in one run doesn't end all the others.
  process.on("unhandledRejection", (error) => {
    log("error", "unexpected failure", { error: error instanceof Error ? error.stack : String(error) });
  });
  const started = Promise.withResolvers<RunningServer>();
  process.on("SIGHUP", () => started.promise.then(({ reload }) => reload()));

  const server = await startServer(settings, log);
  started.resolve(server);
  onListening?.(server.url);
  await first.promise;
  await server.stop(second.promise);
  process.exit(0);
}
