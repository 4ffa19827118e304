import { expect, test } from "bun:test";
import { makeDatabase } from "../../providers/support/hosts.ts";
import { eventually } from "../../support/scratch.ts";
import { sh, startController } from "./support/controller.ts";
import { lacksWrangler } from "./support/wrangler.ts";

test.skipIf(lacksWrangler)("a run and its blobs outlast retention while a follow-up needs them", async () => {
  const worker = await startController({ TASUKU_RETENTION_MINUTES: "0.05" });
  const { client } = worker;
  const upload = async (bytes) => {
    const sha256 = Bun.SHA256.hash(bytes, "hex");
    await client.putBlob(sha256, new Blob([bytes]));
    return sha256;
  };
  try {
    const blob = await upload(makeDatabase());
    const first = await worker.run({ ...sh("touch a"), database: { blob } });
    const request = { ...sh("sleep 100"), id: "second", from: { run: first.id } };
    await client.createRun(request);
    // This blob is younger than the first run, so once it is gone, that run is past its time too.
    const unused = await upload("unused");
    await eventually(async () => !(await worker.storedKeys()).includes(`blobs/${unused}`));
    expect((await client.getRun(first.id)).state).toBe("completed");
    expect(await worker.storedKeys()).toContain(`blobs/${blob}`);

    await client.deleteRun(first.id);
    expect((await client.createRun(request)).id).toBe("second");
    await client.cancelRun("second");
    await eventually(async () => (await worker.storedKeys()).length === 0);
  } finally {
    await worker.stop();
  }
});
