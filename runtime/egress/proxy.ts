// Each run gets its own HTTP proxy on loopback, with its own password. A confined run can connect
// to nothing else outside itself but its forwards, so this is where its egress rules are enforced.
import type { Socket } from "node:net";
import type { EgressForward, EgressPolicy } from "../protocol/request.ts";
import { serveForward } from "./forwards.ts";
import { type Listener, listenOnLoopback } from "./listener.ts";
import { createConnectionHandler, type ProxyContext } from "./requests.ts";
import { proxyVariables } from "./variables.ts";

const USER = "run";

export interface ProxyOptions extends Omit<ProxyContext, "login"> {
  /** The run's `PORT`. */
  ownPort?: number | undefined;
}

export type ProxyRules = Pick<ProxyOptions, "policy" | "keyring">;

export interface RunProxy {
  port: number;
  /** The variables that send a tool through this proxy, under the given policy. */
  variables(policy?: EgressPolicy): Record<string, string>;
  /** The password in those variables. */
  credential: string;
  /** Returns its port, which leads somewhere only while the policy in force lists this forward. */
  openForward(forward: EgressForward): Promise<number>;
  /** Also closes every connection that the earlier rules allowed. */
  changeRules(rules: ProxyRules): void;
  /** Also closes every open connection. Safe to call twice. */
  close(): Promise<void>;
}

/** Starts one run's proxy on loopback. */
export async function startProxy(options: ProxyOptions): Promise<RunProxy> {
  const credential = Buffer.from(crypto.getRandomValues(new Uint8Array(24))).toString("hex");
  const context = { ...options, login: `${USER}:${credential}` };
  const clients = new Set<Socket>();
  const main = await listenOnLoopback(clients, createConnectionHandler(context));
  const listeners: Listener[] = [main];
  const disconnect = (): void => {
    for (const client of clients) client.destroy();
  };
  return {
    port: main.port,
    variables: (policy = context.policy) =>
      proxyVariables(`http://${context.login}@127.0.0.1:${main.port}`, { ...context, policy }, options.ownPort),
    credential,
    async openForward(forward) {
      const listener = await listenOnLoopback(clients, (client) => {
        if (!context.policy.forwards?.includes(forward)) client.destroy();
        else serveForward(client, forward, context).catch(() => client.destroy());
      });
      listeners.push(listener);
      return listener.port;
    },
    changeRules(rules) {
      Object.assign(context, rules);
      disconnect();
    },
    async close() {
      for (const listener of listeners) listener.close();
      disconnect();
    },
  };
}
