// What `bun run build` finds. It is a file, and not a script in package.json, because npm can't install a package
// globally from a git URL if it has a script named build, prepare or prepack.
const command = ["sh", `${import.meta.dir}/scripts/with-bun.sh`, "scripts/build.ts", ...process.argv.slice(2)];
process.exitCode = await Bun.spawn(command, { stdio: ["inherit", "inherit", "inherit"] }).exited;
