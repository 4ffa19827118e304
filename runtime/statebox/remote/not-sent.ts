// Warnings, before a remote run, about what a local sandbox has and the remote one will lack.

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { databaseLocation } from "../../changes/database-location.ts";
import { withSidecars } from "../../database/sidecars.ts";
import { markedForEncryption } from "../../git/encryption.ts";
import { nulSeparated } from "../../git/nul.ts";
import { git } from "../../git/run.ts";
import { inCheckout } from "../../git/tree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { plural, someOf } from "../../protocol/wording.ts";
import { databaseLabel, realDatabase, realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";

export async function remoteWarnings(project: Project, sandbox: Sandbox): Promise<Warning[]> {
  const messages = [
    ...filesLeftBehind(project),
    ...plainerValues(project, sandbox),
    ...(await stillEncrypted(project, sandbox)),
  ];
  return messages.map((message) => ({ code: "not_sent", message }));
}

function filesLeftBehind(project: Project): string[] {
  const all = realDatabases(project);
  const folders = new Set(all.filter(({ format }) => format === "directory").map(({ path }) => dirname(path)));
  return [...folders].map((folder) => {
    const sent = all.filter(({ path }) => dirname(path) === folder).flatMap(({ path }) => withSidecars(basename(path)));
    const others = (existsSync(folder) ? readdirSync(folder) : []).filter((name) => !sent.includes(name)).sort();
    const lacking = others.length > 0 ? `The run lacks ${someOf(others)}, and other` : "Other";
    return `Of the folder ${relative(project.root, folder) || "."}, only databases are sent. ${lacking} files that it writes there don't come back.`;
  });
}

/** Here a variable keeps the scheme and query of the user's own value, which may hold a secret. */
function plainerValues(project: Project, sandbox: Sandbox): string[] {
  return sandboxDatabases(project, sandbox).flatMap(({ name, fork }) => {
    const { variables, format } = realDatabase(project, name);
    const differing = variables.filter(
      (variable) => variable !== "SANDBOX_DB_PATH" && sandbox.env[variable] !== databaseLocation(fork, format),
    );
    if (differing.length === 0) return [];
    return `On the host, ${someOf(differing)} names the ${databaseLabel(name)} by url_format ${format} alone, without the scheme or query of your own value.`;
  });
}

async function stillEncrypted(project: Project, sandbox: Sandbox): Promise<string[]> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) return [];
  const tracked = nulSeparated(await git(["ls-files", "-z"], inCheckout(checkout)));
  const encrypted = [...(await markedForEncryption(tracked, inCheckout(checkout)))];
  if (encrypted.length === 0) return [];
  return [
    `git-crypt's keys are not sent, so the run can't read ${plural(encrypted.length, "file")}: ${someOf(encrypted)}.`,
  ];
}
