import { readDocument } from "../../files/read-document.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { decodeCatalog, looksLikeCatalog } from "../../providers/catalog.ts";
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
  if (!looksLikeCatalog(value)) return `a valid ${decodeProfile(value).provider} profile`;
  const catalog = decodeCatalog(value);
  const profiles = Object.entries(catalog.profiles).map(([name, { provider }]) => {
    const note = name === catalog.default ? ", the default" : "";
    return `${name} (${provider}${note})`;
  });
  return profiles.length > 0 ? `valid profiles: ${profiles.join(", ")}` : "valid, with no profiles";
}
