// Ends TLS in a tunnel to a host that a secret is bound to, so that the proxy can read the request
// and add the secret. A second TLS connection, which is verified, leads on to the real host.
import { isIP, type Socket } from "node:net";
import { checkServerIdentity, connect, type SecureContext, TLSSocket } from "node:tls";
import { errorCode } from "../protocol/errors.ts";
import type { Refusal } from "./replies.ts";
import type { Target } from "./target.ts";

const TLS_HANDSHAKE_RECORD = 0x16;
const HANDSHAKE_TIMEOUT_MS = 10_000;

/**
 * Waits until either side speaks, and consumes nothing. A bound host may also serve SSH or a
 * database, and such a tunnel is left as it is.
 */
export function startsWithTls(client: Socket, upstream: Socket): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (isTls: boolean): void => {
      client.off("readable", onClient).off("end", onOther).off("close", onOther);
      upstream.off("readable", onOther).off("close", onOther);
      resolve(isTls);
    };
    const onOther = (): void => settle(false);
    const onClient = (): void => {
      const first: Buffer | null = client.read();
      if (!first) return;
      client.unshift(first);
      settle(first[0] === TLS_HANDSHAKE_RECORD);
    };
    client.on("readable", onClient).on("end", onOther).on("close", onOther);
    upstream.on("readable", onOther).on("close", onOther);
  });
}

export function acceptTls(client: Socket, secureContext: SecureContext): TLSSocket {
  const secured = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ["http/1.1"] });
  client.once("close", () => secured.destroy());
  return secured.on("error", () => secured.destroy()).once("close", () => client.destroy());
}

/** Resolves only once the host has proved its name, so nothing is sent to any other. */
export function verifyHost(
  upstream: Socket,
  { host, port }: Target,
  trusted: SecureContext,
): Promise<Socket | Refusal> {
  return new Promise((resolve) => {
    const secured = connect({
      socket: upstream,
      host,
      ...(isIP(host) ? {} : { servername: host }),
      secureContext: trusted,
      ALPNProtocols: ["http/1.1"],
      // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED in the server's environment can't turn it off.
      rejectUnauthorized: true,
      checkServerIdentity: (_name, certificate) => checkServerIdentity(host, certificate),
    });
    const fail = (reason: string): void => {
      clearTimeout(timer);
      secured.destroy();
      resolve({ status: 502, message: `${host}:${port} could not be verified, and was sent nothing: ${reason}.` });
    };
    const timer = setTimeout(() => fail("it did not answer in time"), HANDSHAKE_TIMEOUT_MS);
    secured.on("error", (error) => fail(errorCode(error) ?? error.message));
    secured.once("close", () => fail("it closed the connection"));
    upstream.once("close", () => secured.destroy());
    secured.once("secureConnect", () => {
      clearTimeout(timer);
      resolve(secured);
    });
  });
}
