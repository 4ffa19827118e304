import { expect, test } from "bun:test";
import { Type } from "@sinclair/typebox";
import { Elysia } from "elysia";
import { parameterError, WholeNumber } from "../../runtime/protocol/parameters.ts";
import { ROUTE_ENTRIES } from "../../runtime/protocol/routes.ts";
import { operation } from "../../runtime/server/operation.ts";

const route = {
  method: "GET",
  path: "/things/{kind}/{path*}",
  params: { kind: Type.String({ pattern: "^[a-z]+$", expected: "letters" }), path: Type.String({ expected: "UTF-8" }) },
  query: {
    limit: WholeNumber(1, 9),
    all: Type.Boolean({ expected: "true or false" }),
    tag: Type.Array(Type.String({ pattern: "=", expected: "K=V" })),
  },
  headers: { "x-after": WholeNumber() },
};
const app = new Elysia();
operation(app, route, {
  handle: async ({ params, query, headers }) => Response.json({ params, query, headers }),
  refuse: (values) => parameterError(route, values).toResponse(),
});
const get = async (path, headers = {}) => (await app.fetch(new Request(`http://localhost${path}`, { headers }))).json();

test("a handler gets the declared parameters, typed, and no others", async () => {
  const query = "limit=07&limit=x&all=false&tag=a=1,b=2&tag=[c=3]&other=1";
  expect(await get(`/things/a/b%20c/d?${query}`, { "x-after": "5", "x-other": "1" })).toEqual({
    params: { kind: "a", path: "b c/d" },
    query: { limit: 7, all: false, tag: ["a=1,b=2", "[c=3]"] },
    headers: { "x-after": 5 },
  });
  expect(await get("/things/a/b", { "x-after": "" })).toEqual({
    params: { kind: "a", path: "b" },
    query: {},
    headers: {},
  });
});

test.each([
  ["/things/A/b", "/kind", "must be letters"],
  ["/things/a/%E0", "/path", "must be UTF-8"],
  ["/things/a/b?limit=10", "/limit", "must be a whole number from 1 to 9"],
  ["/things/a/b?limit=1e0", "/limit", "must be a whole number from 1 to 9"],
  ["/things/a/b?limit=", "/limit", "must be a whole number from 1 to 9"],
  ["/things/a/b?all=TRUE", "/all", "must be true or false"],
  ["/things/a/b?tag=a=1&tag=b", "/tag/1", "must be K=V"],
])("%s does not reach the handler", async (url, path, message) => {
  expect(await get(url)).toMatchObject({ status: 422, code: "invalid_request", errors: [{ path, message }] });
});

test.each(ROUTE_ENTRIES)("%s declares exactly the parameters of its path, and headers in lower case", (_, entry) => {
  const inPath = [...entry.path.matchAll(/\{(\w+)\*?\}/g)].map(([, name]) => name);
  expect(Object.keys(entry.params ?? {})).toEqual(inPath);
  expect(Object.keys(entry.headers ?? {}).filter((name) => name !== name.toLowerCase())).toEqual([]);
});
