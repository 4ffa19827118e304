// Requests made from the server's own OpenAPI document: as it describes them, and with any part replaced by anything.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Problem } from "../../../../runtime/protocol/health.ts";
import { NAMED_SCHEMAS } from "../../../../runtime/protocol/openapi.ts";
import { fieldErrors } from "../../../../runtime/protocol/validate.ts";
import { makeRepository } from "../../../support/programs.ts";
import { makeNotesDatabase } from "../../../support/runs.ts";
import { startServer } from "../../../support/server.ts";
import { complaints, expectAtRest, ISOLATION, isFull, report, seed, TIMEOUT, tally } from "./support.ts";

const ODD_TEXT = [
  "",
  "..",
  "a/../b",
  "-x",
  "\0",
  "\ud800",
  "%",
  "%zz",
  "__proto__",
  "constructor",
  "{a,",
  "[",
  "1e400",
  "é/😀",
  "x".repeat(300),
];
const anyText = fc.oneof(fc.constantFrom(...ODD_TEXT), fc.string(), fc.string({ unit: "binary" }));
const anything = fc.oneof(anyText, fc.jsonValue({ maxDepth: 2 }));

/** `known` gives, by a field's name, values that lead somewhere on this server. */
function arbitrary(schema, name, context) {
  const { document, known, isFaithful } = context;
  const child = (inner, innerName = name) => arbitrary(inner, innerName, context);
  const fitting = () => {
    if (schema.$ref) return child(document.components.schemas[schema.$ref.split("/").at(-1)]);
    if ("const" in schema) return fc.constant(schema.const);
    if (schema.anyOf) return fc.oneof(...schema.anyOf.map((choice) => child(choice)));
    if (schema.type === "boolean") return fc.boolean();
    if (schema.type === "integer") return fc.integer({ min: schema.minimum, max: schema.maximum });
    if (schema.type === "number") return fc.double({ min: 0, max: 1e5, minExcluded: true, noNaN: true });
    if (schema.type === "array") return fc.array(child(schema.items), { minLength: schema.minItems, maxLength: 3 });
    if (schema.type === "string") return schema.pattern ? fc.stringMatching(new RegExp(schema.pattern)) : anyText;
    const [[keys, values] = []] = Object.entries(schema.patternProperties ?? {});
    if (keys) return fc.dictionary(fc.stringMatching(new RegExp(keys)), child(values), { maxKeys: 3 });
    if (!schema.properties) return anything;
    const fields = Object.entries(schema.properties).map(([field, inner]) => {
      const isNeeded = schema.required?.includes(field) || field === "command";
      return [
        field,
        isNeeded
          ? child(inner, field)
          : fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, child(inner, field)),
      ];
    });
    return fc.record(Object.fromEntries(fields));
  };
  const value =
    known[name] && schema.type === "string" ? fc.oneof(fc.constantFrom(...known[name]), fitting()) : fitting();
  return isFaithful ? value : fc.oneof({ arbitrary: value, weight: 6 }, anything);
}

/** A generated request may be admitted, so it never gets to choose a program, a library to load or a host. */
function harmless(body) {
  if (typeof body !== "object" || body === null || Array.isArray(body)) return body;
  const echo = (argv) => (Array.isArray(argv) && argv.length > 0 ? ["/bin/echo", ...argv] : argv);
  const safe = {
    ...body,
    command: echo(body.command),
    setup: Array.isArray(body.setup) ? body.setup.map(echo) : body.setup,
  };
  // With both, it is checked and then refused.
  if (safe.agent) safe.command ??= ["/bin/echo"];
  if (typeof safe.repository?.url === "string")
    safe.repository = { ...safe.repository, url: `x${safe.repository.url}` };
  return safe;
}

test(
  "no request made from the OpenAPI document gets a 5xx, or a reply that the document does not describe",
  async () => {
    await using server = await startServer({ ISOLATION });
    const document = await (await server.call("/openapi.json")).json();
    const [blob, { bundle }] = [await server.upload(makeNotesDatabase()), await server.bundle(makeRepository())];
    await server.run("echo hello | tee hello", { id: "done", outputs: ["hello"] });
    const known = {
      id: ["done"],
      name: ["outputs/hello", "files.diff"],
      sha256: [blob],
      blob: [blob, bundle],
      bundle: [bundle, blob],
      ref: ["main"],
      path: ["README.md"],
      "content-range": ["bytes 0-0/1", "bytes 1-0/1"],
    };
    const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
    );
    const [statuses, outcomes] = [{}, {}];

    const send = async ({ path, method, parameters, responses }, values, body) => {
      const [query, headers] = [new URLSearchParams(), {}];
      let address = path;
      for (const [index, { name, in: place }] of parameters.entries()) {
        if (values[index] === undefined) continue;
        const text = (typeof values[index] === "string" ? values[index] : JSON.stringify(values[index])).toWellFormed();
        if (place === "path")
          address = address.replace(`{${name}}`, () =>
            text.startsWith("%") ? text.replace(/[?#]/g, "") : encodeURIComponent(text),
          );
        else if (place === "query") query.set(name, text);
        else headers[name] = text.replace(/[^ -~]/g, "?");
      }
      const reply = await server.call(`${address}?${query}`, { method, headers, body });
      const text = await reply.text();
      tally(statuses, reply.status);
      expect([reply.status < 500, text]).toEqual([true, text]);
      if (method === "HEAD") return;
      if (!reply.ok) return expect(fieldErrors(Problem, JSON.parse(text))).toEqual([]);
      // "." and ".." lead to another route before the request is sent.
      if (/\/\.{0,2}$/.test(address)) return;
      expect(responses).toContainKey(String(reply.status));
      const described = responses[reply.status].content?.["application/json"]?.schema.$ref?.split("/").at(-1);
      if (described) expect(fieldErrors(NAMED_SCHEMAS[described], JSON.parse(text))).toEqual([]);
      if (method !== "POST" || path !== "/v1/runs") return;
      const { state, error } = await server.client.waitForRun(JSON.parse(text).id);
      tally(outcomes, error?.code ?? state);
      expect(error?.code === "internal_error" && error.message).toBe(false);
    };

    // Deletion last, so that the others find a run.
    for (const operation of operations.sort(
      (left, right) => (left.method === "DELETE") - (right.method === "DELETE"),
    )) {
      for (const isFaithful of [true, false]) {
        const context = { document, known, isFaithful };
        const values = operation.parameters.map(({ schema, name, required }) => {
          const value = arbitrary(schema, name, context);
          return required
            ? value
            : fc.oneof({ arbitrary: fc.constant(undefined), weight: name.startsWith("tasuku") ? 20 : 1 }, value);
        });
        const json = operation.requestBody?.content["application/json"];
        const body = json
          ? arbitrary(json.schema, "", context).map((value) => JSON.stringify(harmless(value)))
          : operation.requestBody
            ? fc.uint8Array()
            : fc.constant(undefined);
        const numRuns = (json ? 4 : 1) * (isFull ? 400 : 15);
        await fc.assert(
          fc.asyncProperty(
            fc.tuple(...values),
            body,
            async (given, content) => void (await send(operation, given, content)),
          ),
          { seed, numRuns, endOnFailure: true },
        );
      }
    }
    expect(Object.keys(statuses)).toEqual(expect.arrayContaining(["200", "404", "422"]));
    expect(complaints(server)).toEqual([]);
    await expectAtRest(server);
    report("generated requests", { statuses, outcomes });
  },
  TIMEOUT,
);
