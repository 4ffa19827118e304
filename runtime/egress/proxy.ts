// Each run gets its own HTTP proxy on loopback, with its own password. A confined run can connect
// to nothing else outside itself, so this is where its egress rules are enforced.
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createConnectionHandler, type ProxyContext } from "./requests.ts";
import { proxyVariables } from "./variables.ts";

/** Stops one run from using up the server's file descriptors. */
const MAX_CONNECTIONS = 512;
const USER = "run";

export interface ProxyOptions extends Omit<ProxyContext, "login"> {
  /** The run's `PORT`. */
  ownPort?: number | undefined;
}

export interface RunProxy {
  port: number;
  env: Record<string, string>;
  /** The password in `env`, to be masked like a secret. */
  credential: string;
  /** Also closes every open connection. Safe to call twice. */
  close(): Promise<void>;
}

/** Starts one run's proxy on loopback. */
export async function startProxy(options: ProxyOptions): Promise<RunProxy> {
  const credential = Buffer.from(crypto.getRandomValues(new Uint8Array(24))).toString("hex");
  const context = { ...options, login: `${USER}:${credential}` };
  const serveConnection = createConnectionHandler(context);
  const clients = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => client.destroy()).on("close", () => clients.delete(client));
    clients.add(client);
    if (clients.size > MAX_CONNECTIONS) client.destroy();
    else serveConnection(client);
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(0, "127.0.0.1", resolve));
  const { port } = server.address() as AddressInfo;
  return {
    port,
    credential,
    env: proxyVariables(`http://${context.login}@127.0.0.1:${port}`, options, options.ownPort),
    async close() {
      server.close();
      for (const client of clients) client.destroy();
    },
  };
}
