import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { projectOperation } from "../../statebox/operations/project.ts";
import { startUi } from "../../ui/server.ts";
import { onInterrupt } from "../signals.ts";
import { answer, contextFor, type Flags, note } from "./context.ts";
import { openInBrowser } from "./page.ts";

export default async function ui(flags: Flags & { port?: number; open: boolean }): Promise<void> {
  const context = contextFor(flags);
  const { name, root } = await projectOperation.run({}, context);
  await using held = new AsyncDisposableStack();
  const interrupted = new Promise((resolve) => held.use(onInterrupt(resolve)));
  const scratch = mkdtempSync(join(tmpdir(), "statebox-ui-"));
  held.defer(() => rmSync(scratch, { recursive: true, force: true }));
  const { url } = held.use(startUi({ cwd: root, name, port: flags.port ?? 0, scratch }));
  answer(flags, { url }, () => url);
  note("Press Ctrl-C to stop.");
  if (flags.open) await openInBrowser(writeRedirect(scratch, url), context.reporter);
  await interrupted;
}

/** Other users can read a browser's arguments, so it gets the token through a private file. */
function writeRedirect(folder: string, url: string): string {
  const path = join(folder, "open.html");
  writeFileSync(path, `<!doctype html><meta http-equiv="refresh" content="0; url=${url}">\n`, { mode: 0o600 });
  return path;
}
