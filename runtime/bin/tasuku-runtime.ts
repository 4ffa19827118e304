import { main } from "../cli/server/program.ts";

process.exitCode = await main(process.argv.slice(2));
