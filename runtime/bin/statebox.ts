import { main } from "../cli/statebox/main.ts";

process.exitCode = await main(process.argv.slice(2));
