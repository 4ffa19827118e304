// The review of a sandbox, as the static page has it, but with links to what it leaves out.
import { counts, warnings } from "../../changes/report/html.ts";
import { block, html, type Markup } from "../../changes/report/markup.ts";
import { changeSections } from "../../changes/report/sections.ts";
import { type Pointer, type SeeMore, seeMore } from "../../changes/report/see-more.ts";
import { isEmpty, noChangesNote } from "../../changes/report/text.ts";
import type { Diff } from "../../protocol/diff.ts";
import type { Params, Tab } from "../routes.ts";
import { link, type Visit } from "../visit.ts";
import { type Command, commands, output } from "./parts.ts";
import { diffOf, type Sandbox, type Subject } from "./subject.ts";

export async function changesTab(visit: Visit, subject: Subject): Promise<Markup> {
  const { sandbox, range } = subject;
  const isWhole = Object.values(range).every((point) => point === undefined);
  const aside = (diff: Diff): Markup => html`${commands(...nextSteps(sandbox, diff))}${answer(sandbox)}`;
  return review(visit, subject, isWhole ? aside : undefined);
}

/** `aside` goes between the warnings and the changes. */
export async function review(visit: Visit, subject: Subject, aside?: (diff: Diff) => Markup): Promise<Markup> {
  const { diff, patch, patch_truncated, has_migration, migration_warnings } = await diffOf(visit, subject);
  const { id, range } = subject;
  const reader = (db?: string): SeeMore => {
    const inTerminal = seeMore(diff, "statebox", db);
    const to = (pointer: Pointer, view: Tab, text: string, params: Params = {}): Pointer => {
      return { ...pointer, link: { text, address: link(visit, { view, id }, { ...range, ...params }) } };
    };
    return {
      ...inTerminal,
      files: to(inTerminal.files, "files", "See every file"),
      patch: to(inTerminal.patch, "files", "See every file's diff"),
      tables: to(inTerminal.tables, "rows", "See every table"),
      rows: (table) => to(inTerminal.rows(table), "rows", "See every row", { db, table }),
    };
  };
  const input = {
    diff,
    patch,
    patchTruncated: patch_truncated,
    hasMigration: has_migration ?? undefined,
    warnings: migration_warnings,
    reader,
  };
  const changes = isEmpty(diff) ? html`<p class="empty">${noChangesNote(diff)}</p>` : await changeSections(input);
  return html`${counts(diff)}${warnings(input)}${aside?.(diff)}${changes}`;
}

function nextSteps({ id, state, running }: Sandbox, diff: Diff): Command[] {
  if (running || state === "discarded") return [];
  if (state === "promoted") return [["Take it back", "undo", id]];
  const drop: Command = ["Drop it", "discard", id];
  return isEmpty(diff) ? [drop] : [["Land it", "promote", id], drop];
}

function answer({ agent, turns }: Sandbox): Markup | undefined {
  const prompt = turns.findLast((turn) => turn.prompt !== null)?.prompt;
  const text = agent?.error ?? agent?.text;
  if (!prompt && !text) return undefined;
  const title = agent?.error ? "The agent's error" : "The agent's answer";
  return html`${prompt && block(html`<b>The task</b>`, output(prompt), { open: false })}
${text && block(html`<b>${title}</b><small>${agent?.name}</small>`, output(text), { open: true })}`;
}
