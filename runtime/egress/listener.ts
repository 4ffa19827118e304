import { type AddressInfo, createServer, type Socket } from "node:net";

/** Stops one run from using up the server's file descriptors. */
const MAX_CONNECTIONS = 512;

export interface Listener {
  port: number;
  close(): void;
}

/** `clients` is shared by all the listeners of one run, and holds their open connections. */
export async function listenOnLoopback(clients: Set<Socket>, serve: (client: Socket) => void): Promise<Listener> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    client.on("error", () => client.destroy()).on("close", () => clients.delete(client));
    clients.add(client);
    if (clients.size > MAX_CONNECTIONS) client.destroy();
    else serve(client);
  });
  await new Promise<void>((resolve, reject) => server.on("error", reject).listen(0, "127.0.0.1", resolve));
  return { port: (server.address() as AddressInfo).port, close: () => void server.close() };
}
