import { TasukuError } from "../../protocol/errors.ts";
import { connect } from "../remote/connect.ts";

const TIMEOUT_SECONDS = 5;

export async function healthz(url: string | undefined): Promise<number> {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const health = await connect(url, { needsToken: false })
    .health({ signal })
    .catch((error: unknown) => {
      throw signal.aborted
        ? new TasukuError("unreachable", `The server did not answer in ${TIMEOUT_SECONDS} seconds.`)
        : error;
    });
  console.log(JSON.stringify(health));
  return health.status === "ok" ? 0 : 1;
}
