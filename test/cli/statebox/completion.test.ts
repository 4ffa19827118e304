import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { exec, statebox } from "../../support/programs.ts";
import { eventually, lacks } from "../../support/scratch.ts";
import { makeApp } from "../../support/statebox.ts";

const CASES = [
  ["snapshot res", "restore"],
  ["promote --allow-dr", "--allow-drift"],
  ["sandbox diff ", "foo"],
  ["init --adapter pr", "prisma"],
  ["init --db-path app.t", "app.txt"],
];

async function appWithSandbox() {
  const app = makeApp();
  await app.sandbox("foo");
  return { cwd: app.root, env: { ...app.env, PATH: `${dirname(statebox)}:${app.env.PATH}`, TERM: "xterm" } };
}

test.skipIf(lacks(Bun.which("fish"), "fish"))("fish completes commands, flags, ids, choices and files", async () => {
  const tries = CASES.map(([typed]) => `complete -C 'statebox ${typed}'`);
  const script = ["statebox completion fish | source", ...tries].join("; ");
  const { stdout } = await exec(["fish", "-c", script], await appWithSandbox());
  expect(stdout.replace(/\t.*/g, "").trim().split("\n")).toEqual(CASES.map(([, word]) => word));
});

test.skipIf(lacks(Bun.which("zsh"), "zsh"))("zsh completes them at the Tab key", async () => {
  let output = "";
  const terminal = { cols: 200, rows: 40, data: (_, bytes) => (output += Buffer.from(bytes).toString()) };
  await using zsh = Bun.spawn(["zsh", "-f", "-i"], { ...(await appWithSandbox()), terminal });
  const type = async (keys, awaited) => {
    output = "";
    zsh.terminal.write(keys);
    await eventually(() => awaited.test(output), `${awaited} after ${keys}`);
    return awaited.exec(output)[1];
  };
  try {
    // The prompt shows that the line editor has the terminal again.
    await type(
      `bindkey -e; PS1='ready''> '; autoload -Uz compinit; compinit -u; eval "$(statebox completion zsh)"\n`,
      /ready> /,
    );
    for (const [typed, word] of CASES) {
      const line = await type(`statebox ${typed}\t\x01echo li''ne: \n`, /line: (.*?)\r\n.*ready> /s);
      expect(line.split(" ").at(-1)).toBe(word);
    }
  } finally {
    zsh.kill("SIGKILL");
  }
});
