// The web server behind `statebox ui`. It decides who may ask, and has a helper process make each
// page: SQLite blocks its thread, so a large diff in this process would hold up every other request.
import { timingSafeEqual } from "node:crypto";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { asContent, CLOSING, CONTENT_POLICY, opening, problem, WORKING } from "./document.ts";
import { createPageMaker, type Page } from "./page-maker.ts";
import { addressOf, parseRoute } from "./routes.ts";

export interface UiOptions {
  /** A folder of the project. */
  cwd: string;
  /** What the pages call the project. */
  name: string;
  /** 0 takes a free one. */
  port: number;
  /** An empty folder that only this user can read. The caller removes it. */
  scratch: string;
}

export interface Ui extends AsyncDisposable {
  url: string;
}

/** Any other name could be a web site that has pointed its DNS at loopback. The port may be a tunnel's. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
/** After this long, the top of the page is sent ahead, so that the reader sees that work is under way. */
const PATIENCE_MS = 1000;

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": CONTENT_POLICY,
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

export function startUi({ cwd, name, port, scratch }: UiOptions): Ui {
  const token = Buffer.from(crypto.getRandomValues(new Uint8Array(16))).toString("hex");
  const pages = createPageMaker({ cwd, token, scratch });

  async function answer(request: Request): Promise<Response> {
    if (!LOOPBACK_HOST.test(request.headers.get("host") ?? "")) return refuse(403, "This host name is not served.");
    const { pathname, search, searchParams } = new URL(request.url);
    if (!isSame(searchParams.get("token") ?? "", token)) {
      return refuse(403, "Open the address that statebox ui printed. Its token is new at each start.");
    }
    if (request.method !== "GET" && request.method !== "HEAD") return refuse(405, "statebox ui only reads.");
    const route = parseRoute(pathname);
    const top = opening(name, route, addressOf(token, { view: "sandboxes" }));
    const whole = ({ status, body }: Page): Response =>
      new Response(top + body + CLOSING, { status, headers: HEADERS });
    if (!route) return whole({ status: 404, body: asContent(problem("There is no such page.")).html });

    const making = pages.make(route, search, request.signal);
    // A script that asks needs the true status, and has no use for the top alone.
    if (request.headers.get("sec-fetch-mode") !== "navigate") return whole(await making);
    const page = await Promise.race([making, Bun.sleep(PATIENCE_MS)]);
    if (page) return whole(page);
    const inTwoParts = new ReadableStream<string>({
      start: (stream) => stream.enqueue(top + WORKING),
      async pull(stream) {
        stream.enqueue((await making).body + CLOSING);
        stream.close();
      },
    });
    return new Response(inTwoParts.pipeThrough(new TextEncoderStream()), { headers: HEADERS });
  }

  const server = listen(port, answer);
  return {
    url: `http://127.0.0.1:${server.port}${addressOf(token, { view: "sandboxes" })}`,
    async [Symbol.asyncDispose]() {
      await Promise.all([server.stop(true), pages.stop()]);
    },
  };
}

function listen(port: number, fetch: (request: Request) => Promise<Response>): Bun.Server<undefined> {
  try {
    const error = (): Response => refuse(400, "The request could not be read.");
    return Bun.serve({
      hostname: "127.0.0.1",
      port,
      idleTimeout: 0,
      development: false,
      reusePort: false,
      fetch,
      error,
    });
  } catch (error) {
    const cause = errorCode(error) === "EADDRINUSE" ? "it is taken" : errorMessage(error);
    const hint = "Give another with --port, or leave that out to take a free one.";
    throw new TasukuError("cannot_listen", `Port ${port} can't be used: ${cause}.`, { hint, cause: error });
  }
}

function isSame(given: string, token: string): boolean {
  const [one, other] = [Buffer.from(given), Buffer.from(token)];
  return one.length === other.length && timingSafeEqual(one, other);
}

function refuse(status: 400 | 403 | 405, text: string): Response {
  const headers = { ...HEADERS, "content-type": "text/plain; charset=utf-8", allow: "GET, HEAD" };
  return new Response(`${text}\n`, { status, headers });
}
