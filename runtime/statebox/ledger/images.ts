// The images in the chunk store that are no checkpoint's.
import type { Image } from "../../database/images/image.ts";
import type { Ledger } from "./ledger.ts";

export function packedForks({ sandboxes }: Ledger): (Image & { database: string })[] {
  return sandboxes
    .all({ state: "discarded", purged_at: null })
    .flatMap(({ packed_forks }) => Object.entries(packed_forks ?? {}))
    .map(([database, image]) => ({ ...image, database }));
}

/** The result of a promote is needed until it is undone, or its snapshot is dropped. */
export function packedImages(ledger: Ledger): Image[] {
  const listed = new Set(
    ledger.snapshots.all().flatMap(({ sha256, databases }) => [sha256, ...Object.values(databases)]),
  );
  const results = ledger.promotions
    .all()
    .filter(({ undo_step }) => undo_step !== "done")
    .filter(
      ({ step, databases }) =>
        step !== "done" || databases.some(({ before_sha256 }) => listed.has(before_sha256 ?? "")),
    )
    .flatMap(({ databases }) => databases.flatMap(({ after_image }) => after_image ?? []));
  return [...results, ...ledger.packedBaselines.all(), ...packedForks(ledger)];
}
