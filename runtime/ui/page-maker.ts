// Starts a helper process for each page, and ends it when nobody waits for the page any more.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withoutRepositoryVariables } from "../git/run.ts";
import { execProgram } from "../process/exec.ts";
import { selfCommand } from "../process/self.ts";
import { errorMessage } from "../protocol/errors.ts";
import { asContent, problem } from "./document.ts";
import type { Route } from "./routes.ts";

/** What the helper reads on stdin. */
export interface PageRequest {
  cwd: string;
  token: string;
  route: Route;
  search: string;
  /** A folder that outlasts the helper. */
  cache: string;
}

export interface Page {
  status: number;
  body: string;
}

export interface PageMaker {
  /** Never rejects: a failure is a page too. */
  make(route: Route, search: string, signal: AbortSignal): Promise<Page>;
  /** Ends every helper, and waits until they are gone. */
  stop(): Promise<void>;
}

export function createPageMaker({ cwd, token, scratch }: Record<"cwd" | "token" | "scratch", string>): PageMaker {
  const stopping = new AbortController();
  const underWay = new Set<Promise<Page>>();
  const cache = join(scratch, "cache");
  mkdirSync(cache);

  async function ask(request: PageRequest, signal: AbortSignal): Promise<Page> {
    // A helper that is killed can't clean up, so its temporary files go where we can.
    const temporary = mkdtempSync(join(scratch, "page-"));
    try {
      const env = { ...withoutRepositoryVariables(process.env), TMPDIR: temporary };
      const { code, stdout, stderr } = await execProgram(selfCommand("page"), {
        env,
        stdin: JSON.stringify(request),
        signal,
      });
      if (code !== 0) throw new Error(`Its process ended with status ${code}.\n${stderr}`);
      return JSON.parse(stdout.toString());
    } finally {
      rmSync(temporary, { recursive: true, force: true });
    }
  }

  return {
    make(route, search, signal) {
      const page = ask({ cwd, token, route, search, cache }, AbortSignal.any([signal, stopping.signal]))
        .catch((error) => ({
          status: 500,
          body: asContent(problem("The page could not be made.", errorMessage(error))).html,
        }))
        .finally(() => underWay.delete(page));
      underWay.add(page);
      return page;
    },
    async stop() {
      stopping.abort();
      await Promise.all(underWay);
    },
  };
}
