import { databaseLabel } from "../../statebox/databases.ts";
import { exportOperation } from "../../statebox/operations/export.ts";
import { formatBytes, visible } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function exportDatabase(id: string, file: string, flags: Flags & { db?: string }): Promise<void> {
  const result = await exportOperation.run({ id, file, db: flags.db }, contextFor(flags));
  answer(flags, result, () => {
    const { sandbox, point, database, path, bytes } = result;
    return `Wrote the ${databaseLabel(database)} of ${sandbox}:${point} to ${visible(path)} (${formatBytes(bytes)}).`;
  });
}
