// Started by guards.test.ts inside a network namespace of its own, where 10.9.8.7 is this machine.
import { outputOf, serverAs, users } from "./support.ts";

using service = Bun.serve({ hostname: "10.9.8.7", port: 0, fetch: () => new Response("reached") });
const script = `curl -s --noproxy '*' ${service.url}; printf "direct: $?, proxy: "; curl -s ${service.url}`;
const results = [];
for (const user of users) {
  const outputs = {};
  for (const ISOLATION of ["enforce", "off"]) {
    await using server = await serverAs(user, { ISOLATION, EGRESS_PRIVATE: "10.9.8.7" });
    outputs[ISOLATION] = await outputOf(server, script, { egress: { tier: "open" } });
  }
  results.push(outputs);
}
console.log(JSON.stringify(results));
