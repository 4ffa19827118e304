import { main } from "../cli/runtime/program.ts";

process.exitCode = await main(process.argv.slice(2));
