import { eventually } from "../support/scratch.ts";

/** Starts `statebox ui`, and waits for its address. */
export async function startUi(app, args = ["--no-open"], env = {}) {
  const child = app.start(["ui", ...args], { env: { ...app.env, ...env } });
  let stdout = "";
  const reading = (async () => {
    for await (const chunk of child.stdout) stdout += Buffer.from(chunk).toString();
  })();
  await eventually(() => stdout.includes("\n") || child.exitCode !== null, "the address");
  if (child.exitCode !== null) throw new Error(await child.stderr.text());
  const url = new URL(stdout);
  return {
    url,
    child,
    at(path, params = {}) {
      const address = new URL(path, url);
      address.search = new URLSearchParams({ ...params, token: url.searchParams.get("token") });
      return address.href;
    },
    async stop() {
      child.kill("SIGINT");
      await reading;
      return { code: await child.exited, stdout };
    },
  };
}
