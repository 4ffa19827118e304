// Decides which of the SQLite files that a project names or holds is its main database, and which are further ones.
import { existsSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { realDatabasePath } from "../../../database/fingerprint.ts";
import type { ToolSettings } from "../../adapters/adapter.ts";
import { DEFAULT_VARIABLE } from "../config.ts";
import { type Mention, mentionsInDotenv, mentionsInFiles } from "./mentions.ts";
import { isSqliteFile, listProjectFiles, SQLITE_NAME } from "./project-files.ts";
import { pathInValue } from "./values.ts";

/** Words in a variable or a path that mark a database as not the one for development. */
const OTHER_PURPOSE =
  /(?<![a-z])(test(s|ing)?|e2e|prod(uction)?|staging|shadow|backups?|bak|old|copy|example|sample|seeds?|template)(?![a-z])/i;
/** And those that mark it as not the main one. */
const AUXILIARY = /(?<![a-z])(cache|queue|jobs?|sessions?|logs?|cable|analytics|metrics|audit|search|geoip)(?![a-z])/i;
const USUAL_FOLDERS = ["", "prisma", "db", "data", "database", "var", "storage", "instance"];

export interface Evidence {
  /** Those with a variable from a dotenv file come first. */
  mentions: Mention[];
  /** The files with a SQLite name and header, whether or not anything names them. */
  onDisk: string[];
}

export interface Choice {
  /** More than one if nothing tells them apart. */
  candidates: string[];
  /** Why this is a guess, if it is one. */
  doubt?: string | undefined;
}

export const isSameFile = (one: string, other: string): boolean => realDatabasePath(one) === realDatabasePath(other);

export function gatherEvidence(root: string, top: string, tool: ToolSettings): Evidence {
  const { files } = listProjectFiles(root);
  const onDisk = files.filter((path) => SQLITE_NAME.test(path) && isSqliteFile(path));
  const inDotenv = mentionsInDotenv(root, top, resolve(root, tool.urlBase ?? ".")).map((mention): Mention => {
    const [namesake, second] = onDisk.filter((path) => basename(path) === basename(mention.path));
    if (existsSync(mention.path) || !namesake || second) return mention;
    // The app starts from another folder, as Flask does from instance/. It would join a bare name to that folder.
    const takesWholePath = /UR[LI]|DSN/.test(mention.variable?.name ?? "");
    return { path: namesake, variable: takesWholePath ? mention.variable : undefined, source: "a dotenv file" };
  });
  const rank = ({ variable }: Mention): number => {
    if (variable?.name === tool.variable && variable !== undefined) return 0;
    if (variable?.name === DEFAULT_VARIABLE) return 1;
    return variable?.format === "directory" ? 3 : 2;
  };
  inDotenv.sort((left, right) => rank(left) - rank(right));
  return { mentions: [...inDotenv, ...mentionsInFiles(root, files, onDisk)], onDisk };
}

function hasWord(root: string, { path, variable }: Mention, words: RegExp): boolean {
  return words.test(
    `${variable?.name ?? ""} ${relative(root, path).startsWith("..") ? basename(path) : relative(root, path)}`,
  );
}

/** Without those that have one of the words, unless all have. */
function preferWithout(root: string, mentions: Mention[], words: RegExp): Mention[] {
  const others = mentions.filter((mention) => !hasWord(root, mention, words));
  return others.length > 0 ? others : mentions;
}

const pathsOf = (mentions: Mention[]): string[] => [...new Set(mentions.map(({ path }) => path))];

export function chooseMain(root: string, tool: ToolSettings, { mentions, onDisk }: Evidence): Choice {
  const literal = tool.path ?? pathInValue(tool.url ?? "");
  const toolVariable = tool.variable === undefined ? DEFAULT_VARIABLE : tool.variable;
  const setting = mentions.find(({ variable, source }) => !source && variable?.name === toolVariable);
  if (setting && setting.variable?.format !== "directory") return { candidates: [setting.path] };
  if (literal) {
    const path = resolve(root, tool.urlBase ?? ".", literal);
    // Configuration is read as text, so a later line or another file may override this value.
    const [other] = existsSync(path) ? [] : onDisk;
    return {
      candidates: [path],
      doubt: other && `the tool's configuration names it, but ${relative(root, other)} exists`,
    };
  }

  const isLikely = (mention: Mention): boolean =>
    !hasWord(root, mention, OTHER_PURPOSE) && !hasWord(root, mention, AUXILIARY);
  const unnamed = onDisk.filter((path) => !pathsOf(mentions).includes(path));
  const isUsual = (path: string): boolean => USUAL_FOLDERS.includes(relative(root, dirname(path)));
  const byStrength = [
    mentions.filter(({ source }) => !source),
    mentions.filter(({ source }) => source),
    unnamed.filter(isUsual).map((path): Mention => ({ path })),
    unnamed.map((path): Mention => ({ path })),
  ];
  const likely = byStrength.map((group) => group.filter(isLikely)).find((group) => group.length > 0);
  const group = likely ?? preferWithout(root, byStrength.flat(), OTHER_PURPOSE);
  const [first] = group;
  if (!first) return { candidates: [] };
  const candidates = pathsOf(group);
  if (first.source) return { candidates, doubt: `${first.source} names it` };
  if (!first.variable) return { candidates, doubt: "it is a SQLite file that nothing names" };
  if (candidates.length === 1 || first.variable.format === "directory") return { candidates };
  return { candidates: [first.path], doubt: "it is the first of several that the dotenv files name" };
}

/** One for each file that the app names besides `known`, with a variable where any mention has one. */
export function furtherMentions(root: string, { mentions }: Evidence, known: string[]): Mention[] {
  const unused = pathsOf(mentions.filter((mention) => hasWord(root, mention, OTHER_PURPOSE)));
  const found: Mention[] = [];
  for (const { path } of mentions) {
    const taken = [...known, ...unused, ...pathsOf(found)];
    if (!taken.some((other) => isSameFile(other, path))) found.push(mentionOf(mentions, path) ?? { path });
  }
  return found;
}

/** The best of those that name the file. */
export function mentionOf(mentions: Mention[], path: string): Mention | undefined {
  const naming = mentions.filter((mention) => isSameFile(mention.path, path));
  return naming.find(({ variable }) => variable) ?? naming[0];
}
