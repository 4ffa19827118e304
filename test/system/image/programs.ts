// For each tool, a script that uses it as a project would, and prints 42 last.
const write = (path, text) => `cat > ${path} <<'EOF'\n${text}\nEOF\n`;
const PACKAGE = write("package.json", '{"name": "a", "scripts": {"answer": "node -p 6*7"}}');
const DEPENDENCY = `mkdir b\n${write("b/package.json", '{"name": "b", "version": "1.0.0"}')}${write("b/index.js", "module.exports = 42")}`;
const installs = (command) => `${PACKAGE}${DEPENDENCY}${command} >&2\nnode -p 'require("b")'`;

export const PROGRAMS = {
  git: "git init -q r; git -C r -c user.name=a -c user.email=a@example.com commit -qm 42 --allow-empty; git -C r log --format=%s",
  rg: "echo x42 > a.txt; rg -oN '[0-9]+' a.txt",
  jq: "jq -n 6*7",
  sqlite3: "sqlite3 a.db 'CREATE TABLE t (n); INSERT INTO t VALUES (42); SELECT n FROM t'",
  curl: `bun -e 'Bun.serve({ hostname: "127.0.0.1", fetch: () => new Response("42") })' >&2 &
    curl -fsS --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$PORT"`,
  bun: installs("bun add ./b"),
  npm: installs("npm install --offline --no-audit ./b"),
  pnpm: installs("pnpm add --offline ./b"),
  yarn: installs("yarn add --offline file:./b"),
  cc: `${write("a.c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }')}make a >&2; ./a`,
  "c++": `${write("a.cc", "#include <iostream>\nint main() { std::cout << 6 * 7; }")}c++ a.cc; ./a.out`,
  python: `python -m venv v; v/bin/python -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-42])[0])'`,
  go: `go mod init example.com/a
${write("main.go", 'package main\n// int answer() { return 42; }\nimport "C"\nfunc main() { println(C.answer()) }')}go run . 2>&1`,
  cargo: `cargo init -q --name a --vcs none .\n${write("src/main.rs", 'fn main() { println!("{}", 6 * 7); }')}cargo run -q`,
};

/** The names of the programs whose tool the profile holds. */
export function programsOf({ holds }) {
  return Object.keys(PROGRAMS).filter((tool) => holds.some((command) => command.startsWith(`${tool} `)));
}
