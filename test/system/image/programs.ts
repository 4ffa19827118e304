// For each tool, a script that uses it as a project would, and prints 42 last.
const write = (path, text) => `cat > ${path} <<'EOF'\n${text}\nEOF\n`;
const PACKAGE = write("package.json", '{"name": "a", "scripts": {"answer": "node -p 6*7"}}');
const DEPENDENCY = `mkdir b\n${write("b/package.json", '{"name": "b", "version": "1.0.0"}')}${write("b/index.js", "module.exports = 42")}`;
const installs = (command) => `${PACKAGE}${DEPENDENCY}${command} >&2\nnode -p 'require("b")'`;

const EXTENSION = `#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer"};
PyMODINIT_FUNC PyInit_answer(void) {
  PyObject *made = PyModule_Create(&module);
  PyModule_AddIntConstant(made, "value", 6 * 7);
  return made;
}`;
const SETUP = 'from setuptools import *\nsetup(name="answer", ext_modules=[Extension("answer", ["a.c"])])';
const ADDON = `#include <node.h>
NODE_MODULE_INIT() {
  v8::Isolate *isolate = v8::Isolate::GetCurrent();
  exports->Set(context, v8::String::NewFromUtf8Literal(isolate, "value"), v8::Number::New(isolate, 6 * 7)).Check();
}`;

/** Builds a native addon as a package's install script does. */
export const buildsAddon = (command) =>
  `${write("package.json", '{"name": "a", "version": "1.0.0", "scripts": {"install": "node-gyp rebuild"}}')}
${write("binding.gyp", '{"targets": [{"target_name": "a", "sources": ["a.cc"]}]}')}${write("a.cc", ADDON)}${command} >&2
node -p 'require("./build/Release/a.node").value'`;

export const PROGRAMS = {
  git: "git init -q r; git -C r -c user.name=a -c user.email=a@example.com commit -qm 42 --allow-empty; git -C r log --format=%s",
  "git-lfs": `git init -q ~/r; cd ~/r; git lfs install >&2; git lfs track '*.bin' >&2; echo 42 > a.bin; git add .
    git cat-file blob :a.bin | grep -q '^oid sha256:'; rm a.bin; git checkout -q a.bin; cat a.bin`,
  patch: "echo 41 > a; echo 42 > b; diff -u a b | patch -s a; cat a",
  unzip: "git init -q; echo 42 > a; git add a; git archive -o a.zip $(git write-tree); unzip -qd out a.zip; cat out/a",
  xz: "echo 42 > a; tar -cJf a.tar.xz a; xz --test a.tar.xz; tar -xOf a.tar.xz",
  rg: "echo x42 > a.txt; rg -oN '[0-9]+' a.txt",
  jq: "jq -n 6*7",
  sqlite3: "sqlite3 a.db 'CREATE TABLE t (n); INSERT INTO t VALUES (42); SELECT n FROM t'",
  curl: `bun -e 'Bun.serve({ hostname: "127.0.0.1", fetch: () => new Response("42") })' >&2 &
    curl -fsS --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused "http://127.0.0.1:$PORT"`,
  bun: installs("bun add ./b"),
  bunx: `${PACKAGE}mkdir b\n${write("b/package.json", '{"name": "b", "version": "1.0.0", "bin": "b.js"}')}
${write("b/b.js", "#!/usr/bin/env node\nconsole.log(6 * 7)")}bun add ./b >&2; bunx b`,
  npm: installs("npm install --offline --no-audit ./b"),
  pnpm: installs("pnpm add --offline ./b"),
  yarn: installs("yarn add --offline file:./b"),
  cc: `${write("a.c", '#include <stdio.h>\nint main(void) { printf("%d", 6 * 7); }')}make a >&2; ./a`,
  "c++": `${write("a.cc", "#include <iostream>\nint main() { std::cout << 6 * 7; }")}c++ a.cc; ./a.out`,
  python: `python -m venv v; v/bin/python -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-42])[0])'`,
  "python3-config": `${write("a.c", EXTENSION)}${write("setup.py", SETUP)}python -m venv --system-site-packages ~/v
    ~/v/bin/pip install --no-index --no-build-isolation . >&2; cd; v/bin/python -c 'import answer; print(answer.value)'`,
  "node-gyp": buildsAddon("npm install --offline --no-audit"),
  go: `go mod init example.com/a
${write("main.go", 'package main\n// int answer() { return 42; }\nimport "C"\nfunc main() { println(C.answer()) }')}go run . 2>&1`,
  cargo: `cargo init -q --name a --vcs none .\n${write("src/main.rs", 'fn main() { println!("{}", 6 * 7); }')}cargo run -q`,
};

/** The names of the programs whose tool the profile holds. */
export function programsOf({ holds }) {
  return Object.keys(PROGRAMS).filter((tool) => holds.some((command) => command.startsWith(`${tool} `)));
}
