// Where a remote run happens: a server by its address, or one of the user's sandbox profiles.
import { existsSync } from "node:fs";
import { readDocument } from "../../files/read-document.ts";
import { errorMessage, usageError } from "../../protocol/errors.ts";
import { decodeCatalog, selectProfile, withSandbox } from "../../providers/index.ts";
import { userConfigFile } from "../../statebox/config/user-file.ts";
import type { Project } from "../../statebox/project.ts";
import type { Host } from "../../statebox/remote/connection.ts";
import { connect } from "../remote/connect.ts";

export interface HostFlags {
  on?: string;
  url?: string;
  kind?: string;
  remote?: boolean;
}

/** Opens no connection yet. */
export async function hostFromFlags({ config }: Project, { on, url, kind }: HostFlags): Promise<Host> {
  if (url !== undefined) {
    const client = connect(url, { needsToken: true });
    const { origin, pathname } = new URL(url);
    return {
      // --continue connects to this again, so it keeps the path of a server behind a proxy.
      name: origin + pathname.replace(/\/+$/, ""),
      use: (_, { signal }, work) => client.health({ signal }).then(() => work(client)),
    };
  }
  // Never from the repository, which could otherwise send a secret to a host of its choosing.
  const file = userConfigFile("providers.yml");
  if (!existsSync(file)) {
    throw usageError(
      `A remote run needs a sandbox profile, and there is no ${file}.`,
      "Define one there, name a server with --url, or run on this machine with --local.",
    );
  }
  const { name, profile } = selectProfile(await readDocument(file, decodeCatalog), {
    name: on,
    kind,
    repository: config.provider,
  });
  return {
    name,
    use(run, { signal, reporter }, work) {
      const onReleaseError = (error: unknown): void =>
        reporter.warn({ code: "release_failed", message: errorMessage(error) });
      const options = { secrets: { organization: process.env }, onProgress: reporter.note, onReleaseError };
      return withSandbox(profile, { ...options, run, signal }, ({ client }) => work(client));
    },
  };
}
