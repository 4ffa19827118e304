// The settings READ_PATHS and WRITE_PATHS.
import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { readSettings } from "../../../runtime/server/settings.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { makeAuthority } from "../../support/tls.ts";
import { folderOf, outputOf, serverAs, users } from "./support.ts";

setDefaultTimeout(120_000);
const TOKEN = "a-token-of-some-length";

for (const user of users) {
  describe.skipIf(user.skip)(`as ${user.name}`, () => {
    test("the settings open their folders, but not the workspace or the token inside them", async () => {
      const readable = writeFiles(folderOf(user), { "tools/data": "data", token: TOKEN });
      const writable = folderOf(user);
      const places = { WORKSPACE: join(readable, "workspace"), TOKEN_FILE: join(readable, "token") };
      const attempts = {
        read: `cat ${readable}/tools/data`,
        write: `echo new > ${writable}/new && chmod 644 ${writable}/new`,
        "write-readable": `touch ${readable}/new`,
        token: `cat ${places.TOKEN_FILE}`,
        workspace: `cat ${places.WORKSPACE}/workspace.json`,
      };
      const lines = Object.entries(attempts).map(([name, line]) => `(${line}) >&2 && echo ${name};`);
      const succeeding = async (settings) => {
        await using server = await serverAs(user, { ...places, ...settings });
        return (await outputOf(server, `${lines.join("")} true`)).split("\n").filter(Boolean);
      };
      expect(await succeeding({})).toEqual([]);
      expect(await succeeding({ READ_PATHS: readable, WRITE_PATHS: writable })).toEqual(["read", "write"]);
      expect(readFileSync(join(writable, "new"), "utf8")).toBe("new\n");
      expect(await succeeding({ ISOLATION: "off" })).toEqual(Object.keys(attempts));
    });
  });
}

test("a path that would open what must stay closed stops start-up", () => {
  const files = { "state/ws/runs/a": "", "keys/token": TOKEN, "links/a": "", "tools/bin/git": "", "free/a": "" };
  const home = writeFiles(scratch(), files);
  symlinkSync("../keys", join(home, "links/keys"));
  symlinkSync("state", join(home, "alias"));
  writeFiles(home, { "trust/ca.pem": makeAuthority().ca });
  const read = (name, value) =>
    readSettings({
      HOME: home,
      PATH: join(home, "tools/bin"),
      TASUKU_RUNTIME_WORKSPACE: join(home, "state/ws"),
      TASUKU_RUNTIME_TOKEN_FILE: join(home, "links/keys/token"),
      TASUKU_RUNTIME_EXTRA_CA_FILE: join(home, "trust/ca.pem"),
      [`TASUKU_RUNTIME_${name}`]: value,
    });
  for (const path of ["state", "alias", "state/ws/runs", "keys", "keys/token", "links"]) {
    expect(() => read("WRITE_PATHS", `~/free,~/${path}`)).toThrow(/WRITE_PATHS: .* stays closed/);
  }
  expect(() => read("WRITE_PATHS", "/dev")).toThrow("/dev/shm");
  expect(() => read("WRITE_PATHS", "~/tools")).toThrow("could replace a program");
  for (const path of ["~/trust", "/etc"]) expect(() => read("WRITE_PATHS", path)).toThrow("certificate authority");
  expect(read("READ_PATHS", "~/trust").readPaths).toHaveLength(1);
  for (const path of ["alias/ws", "state/ws/runs", "keys/token"]) {
    expect(() => read("READ_PATHS", `~/${path}`)).toThrow(/READ_PATHS: .* stays closed/);
  }
  expect(read("WRITE_PATHS", " ~/free, ").writePaths).toEqual([join(home, "free")]);
  expect(read("READ_PATHS", `~/alias:${home}/keys`).readPaths).toEqual([join(home, "state"), join(home, "keys")]);
});
