import { afterAll, setDefaultTimeout } from "bun:test";
import { cleanUp } from "./scratch.ts";

// Tests start real processes, often on a busy machine. The limit only catches a hang.
setDefaultTimeout(120_000);
afterAll(cleanUp);
