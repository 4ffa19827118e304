// The helper process that makes one page: takes a PageRequest on stdin, and prints the Page.
import { renderPage } from "./page.ts";

await Bun.write(Bun.stdout, JSON.stringify(await renderPage(await Bun.stdin.json())));
