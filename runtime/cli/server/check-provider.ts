import { readDocument } from "../../files/read-document.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { decodeCatalog } from "../../providers/catalog.ts";
import { isRecord } from "../../providers/fields.ts";
import { decodeProfile } from "../../providers/profile.ts";

/** Validates one sandbox profile, or a providers.yml of several. It reads no secret and contacts no host. */
export async function checkProvider(file: string): Promise<number> {
  try {
    console.log(`${file}: ${await readDocument(file, describe)}`);
    return 0;
  } catch (error) {
    if (!(error instanceof TasukuError)) throw error;
    console.error(error.hint ? `${error.message} ${error.hint}` : error.message);
    return 2;
  }
}

function describe(value: unknown): string {
  const isCatalog = isRecord(value) && !("provider" in value) && ("profiles" in value || "version" in value);
  if (!isCatalog) return `a valid ${decodeProfile(value).provider} profile`;
  const catalog = decodeCatalog(value);
  const profiles = Object.entries(catalog.profiles).map(
    ([name, { provider }]) => `${name} (${provider}${name === catalog.default ? ", the default" : ""})`,
  );
  return profiles.length > 0 ? `valid profiles: ${profiles.join(", ")}` : "valid, with no profiles";
}
