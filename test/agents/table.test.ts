import { expect, test } from "bun:test";
import { planAgent } from "../../runtime/agents/launch.ts";
import { createAgentReader } from "../../runtime/agents/reader.ts";
import { AGENTS } from "../../runtime/agents/table.ts";
import { AGENT_KINDS, AGENT_NAMES, MODEL_APIS } from "../../runtime/protocol/agents.ts";
import { AgentRequest } from "../../runtime/protocol/request.ts";
import { fieldErrors } from "../../runtime/protocol/validate.ts";
import { scratch } from "../support/scratch.ts";

test.each([...AGENT_NAMES])("%s is accepted in a request, and starts its own program", async (name) => {
  const request = { name, prompt: "Hello" };
  expect(fieldErrors(AgentRequest, request)).toEqual([]);
  const env = { [MODEL_APIS[name].keyNames[0]]: "an-invented-key" };
  const plan = await planAgent(request, { home: scratch(), codexHome: scratch(), worktree: scratch(), env });
  expect(plan.argv[0]).toBe(name);
});

test("a name outside the table is refused, and is never read as another agent", () => {
  expect(Object.keys(AGENTS)).toEqual([...AGENT_KINDS]);
  expect(fieldErrors(AgentRequest, { name: "other", prompt: "Hello" })).toMatchObject([{ path: "/name" }]);
  expect(() => createAgentReader("other", () => {})).toThrow();
});
