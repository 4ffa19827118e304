// The entry point of the inspector: a child process of the server that reads a job on stdin and
// prints the result. It is the only code that reads the files that a run left. Those files are
// untrusted, so it is confined as the run was.
import { toTasukuError } from "../../protocol/errors.ts";
import type { FileJob, InspectorJob } from "./job.ts";

async function work(job: InspectorJob | FileJob): Promise<unknown> {
  if ("site" in job) return (await import("./inspect.ts")).inspect(job);
  return (await import("./read-file.ts")).readFile(job);
}

const reply = await work(await Bun.stdin.json()).catch((thrown: unknown) => {
  const { code, message } = toTasukuError(thrown, "inspection_failed");
  return { error: { code, message } };
});
await Bun.write(Bun.stdout, JSON.stringify(reply));
