/**
 * A loopback port that is free now and is not one of `taken`, the ports promised to other
 * sandboxes.
 */
export function freePort(taken: ReadonlySet<number> = new Set()): number {
  for (;;) {
    const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data(): void {} } });
    const { port } = listener;
    listener.stop(true);
    if (!taken.has(port)) return port;
  }
}
