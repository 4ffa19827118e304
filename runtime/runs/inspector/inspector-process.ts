// The inspector: a child of the server, confined as the run is, and the only code that reads what a run left.
import { toTasukuError } from "../../protocol/errors.ts";
import { inspect } from "./inspect.ts";

const reply = await inspect(await Bun.stdin.json()).catch((thrown: unknown) => {
  const { code, message } = toTasukuError(thrown, "inspection_failed");
  return { error: { code, message } };
});
await Bun.write(Bun.stdout, JSON.stringify(reply));
