import { readdirSync } from "node:fs";
import { projectRoot } from "../../support/scratch.ts";
import { read } from "../../support/statebox.ts";

const inDocs = readdirSync(`${projectRoot}/docs`).filter((name) => name.endsWith(".md"));
export const PAGES = ["README.md", "CONTRIBUTING.md", "examples/README.md", ...inDocs.map((name) => `docs/${name}`)];

export const page = (path) => read(projectRoot, path);

/** The page's code blocks in that language. */
export const blocks = (path, language) =>
  [...page(path).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, block]) => block);

/** The one block that holds `text`. */
export function blockWith(path, language, text) {
  const found = blocks(path, language).filter((block) => block.includes(text));
  if (found.length !== 1) throw new Error(`${path} has ${found.length} ${language} blocks with ${text}`);
  return found[0];
}
