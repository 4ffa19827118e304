// Inside a confined command, statebox can open neither the ledger nor the repository. It sends each operation to
// the statebox that started the command, as one line of JSON on a socket. serve.ts is the other end.
import { createMessageParser } from "../../process/launcher/messages.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Context } from "../context.ts";

export const SOCKET_VARIABLE = "STATEBOX_SOCKET";

/** None of these runs the sandbox's code unconfined, or reaches beyond the sandbox. */
export const OFFERED = ["checkpoint", "diff", "log", "migrate", "rewind", "show", "sql", "step"] as const;
export type Offered = (typeof OFFERED)[number];

export type Reply =
  | { note: string }
  | { warning: Warning }
  | { output: unknown }
  | { error: Pick<TasukuError, "code" | "message" | "hint" | "kind"> };

export const isInsideConfinement = (): boolean => !!process.env[SOCKET_VARIABLE];

export function notOffered(what: string): TasukuError {
  const hint = `It can use ${OFFERED.filter((name) => name !== "step").join(", ")}, on its own sandbox. Ask the user for the rest.`;
  return new TasukuError("confined", `A confined command can't ${what}.`, { hint, kind: "refused" });
}

export async function askParent(
  name: Offered | undefined,
  input: unknown,
  { reporter, signal }: Context,
): Promise<unknown> {
  if (name === undefined) throw notOffered("do this");
  const { connect } = await import("node:net");
  return new Promise((resolve, reject) => {
    const parse = createMessageParser<Reply>();
    const socket = connect({ path: process.env[SOCKET_VARIABLE] ?? "", signal });
    const lost = (): void =>
      reject(signal.reason ?? new TasukuError("confined", "The statebox that confines this command does not answer."));
    socket.on("error", lost).on("close", lost);
    socket.on("data", (chunk: Buffer) => {
      for (const reply of parse(chunk)) {
        if ("note" in reply) reporter.note(reply.note);
        else if ("warning" in reply) reporter.warn(reply.warning);
        else if ("output" in reply) resolve(reply.output);
        else reject(new TasukuError(reply.error.code, reply.error.message, reply.error));
      }
    });
    socket.write(`${JSON.stringify({ name, input })}\n`);
  });
}
