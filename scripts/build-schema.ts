// Writes docs/statebox.schema.json: bun run build:schema
import { writeFileSync } from "node:fs";
import { configSchemaText } from "./config-schema.ts";

writeFileSync(new URL("../docs/statebox.schema.json", import.meta.url), configSchemaText());
