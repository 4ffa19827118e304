// The child process behind `compareInHelper`: takes a Comparison on stdin, and prints the
// DatabaseChanges.
import { compareDatabase } from "./database-changes.ts";

await Bun.write(Bun.stdout, JSON.stringify(compareDatabase(await Bun.stdin.json())));
