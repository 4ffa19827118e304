// Where `diff --html` puts its page, and how `--open` shows it.
import { mkdtempSync, readFileSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import type { Reporter } from "../../statebox/context.ts";

const PROBLEMS: Record<string, string> = {
  ENOENT: "its folder does not exist",
  ENOTDIR: "its folder does not exist",
  EACCES: "permission is denied",
};
/** A browser keeps running, so only an exit within this time counts as a failure. */
const FAILURE_WAIT_MS = 1000;

/** Replaces only a web page: a slip such as `--html dev.db` must lose nothing. Returns the path. */
export function writePage(file: string | undefined, id: string, page: string): string {
  const path = file ?? join(mkdtempSync(join(tmpdir(), "statebox-")), `${id}.html`);
  const unwritable = (problem: string): TasukuError =>
    new TasukuError("file_unwritable", `${path} can't be written: ${problem}.`, {
      hint: "Give --html the path of a new file, or none.",
      kind: "usage",
    });
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) throw unwritable("it is a folder");
    if (stats && (!stats.isFile() || path.startsWith("/dev/std"))) throw unwritable("it is not a regular file");
    const isPage = (): boolean => /\.html?$/i.test(path) || /^<!doctype html/i.test(readFileSync(path, "latin1"));
    if (stats?.size && !isPage()) throw unwritable("it exists, and is not a web page");
    writeFileAtomic(path, page);
    return path;
  } catch (error) {
    const problem = PROBLEMS[errorCode(error) ?? ""];
    throw problem ? unwritable(problem) : error;
  }
}

/** BROWSER is a program or a shell command, in which %s stands for the page. */
export async function openInBrowser(path: string, reporter: Reporter): Promise<void> {
  const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  const script = opener.includes("%s") ? opener.replace(/(["']?)%s\1/g, () => '"$1"') : `${opener} "$1"`;
  const argv = Bun.which(opener) ? [opener, path] : ["/bin/sh", "-c", script, "sh", path];
  const child = Bun.spawn(argv, { stdio: ["ignore", "ignore", "ignore"], detached: true });
  const timer = Promise.withResolvers<0>();
  const wait = setTimeout(timer.resolve, FAILURE_WAIT_MS, 0);
  const status = await Promise.race([child.exited, timer.promise]);
  clearTimeout(wait);
  child.unref();
  if (status === 0) return;
  const cause = status === 127 ? "was not found" : `exited with status ${status}`;
  const message = `The page was not opened: ${opener} ${cause}. Set BROWSER, or open it yourself.`;
  reporter.warn({ code: "browser_not_started", message });
}
