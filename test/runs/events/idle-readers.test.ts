// Readers that read nothing must cost little and delay nobody. This counts work, and the benchmark has the times.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { appendEvent, closeEventLog, createEventLog } from "../../../runtime/runs/events/event-log.ts";
import { followEvents, followOutput } from "../../../runtime/runs/events/follow.ts";
import { runPaths } from "../../../runtime/runs/storage/paths.ts";
import { openIdleReaders } from "../../support/idle-readers.ts";
import { isLinux, lacks, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

const READERS = 300;

/** What the kernel has queued on each open connection of the server at `port`. */
function unsentBytes(port) {
  const rows = readFileSync("/proc/net/tcp", "utf8")
    .trim()
    .split("\n")
    .map((row) => row.trim().split(/[\s:]+/));
  const isOurs = (row) => Number.parseInt(row[2], 16) === Number(port) && row[5] === "01";
  return rows.filter(isOurs).map((row) => Number.parseInt(row[6], 16));
}

test("however many readers have a backlog, one pass of the event loop serves one of them", async () => {
  const paths = runPaths(scratch("run"));
  const entry = { paths, run: {}, events: createEventLog(paths.events) };
  writeFileSync(paths.stdout, "0123456789");
  for (let offset = 0; offset < 10; offset++)
    appendEvent(entry.events, { type: "output", stream: "stdout", offset, length: 1 });
  closeEventLog(entry.events);

  const { signal } = new AbortController();
  let [sent, mostInOnePass, isDone] = [0, 0, false];
  const read = async (items) => {
    let text = "";
    for await (const item of items) {
      sent++;
      text += typeof item === "string" ? (/"text":"(\d)"/.exec(item)?.[1] ?? "") : item;
    }
    return text;
  };
  const readers = Array.from({ length: READERS }, (_, index) =>
    read(index % 2 ? followEvents(entry, { after: 0, signal }) : followOutput(entry, "stdout", { offset: 0, signal })),
  );
  const texts = Promise.all(readers).finally(() => (isDone = true));
  while (!isDone) {
    sent = 0;
    await new Promise(setImmediate);
    mostInOnePass = Math.max(mostInOnePass, sent);
  }
  expect(mostInOnePass).toBe(1);
  expect(new Set(await texts)).toEqual(new Set(["0123456789"]));
});

test.skipIf(lacks(isLinux && Bun.which("python3"), "Linux and Python"))(
  "the server reads little for readers that read nothing, and still gives another every byte",
  async () => {
    await using server = await startServer();
    const run = await server.run("yes 'a line of output' | head -c 8000000");
    const bytesRead = () => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${server.pid}/io`, "utf8"))[1]);
    const before = bytesRead();
    await using readers = await openIdleReaders(server, `/v1/runs/${run.id}/events`, READERS);
    await readers.answered;

    // Readers take turns, so by this one's end each of the others has been offered as much.
    let received = 0;
    for await (const event of server.client.events(run.id)) received += event.text?.length ?? 0;
    expect(received).toBe(8_000_000);
    // Linux would otherwise take about 4 MB for each.
    const unsent = unsentBytes(new URL(server.url).port).filter((bytes) => bytes > 0);
    expect(unsent.length).toBeGreaterThanOrEqual(READERS);
    expect(Math.max(...unsent)).toBeLessThan(300_000);
    expect((bytesRead() - before - received) / READERS).toBeLessThan(600_000);
  },
);
