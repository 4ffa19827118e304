// Writes docs/errors.md: bun run build:errors
import { writeFileSync } from "node:fs";
import { errorPage } from "./error-page.ts";

writeFileSync(new URL("../docs/errors.md", import.meta.url), errorPage());
