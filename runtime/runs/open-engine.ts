// Sets up what all runs share, once at start-up.
import { realpathSync } from "node:fs";
import { platformNetwork } from "../egress/platform.ts";
import { readableParts } from "../process/confinement/opened-paths.ts";
import { createLauncherPool } from "../process/launcher/pool.ts";
import { ownMemoryLimit } from "../process/memory-limit.ts";
import type { Engine } from "./engine.ts";
import { createKeyedQueue } from "./keyed-queue.ts";
import { writeCaBundle } from "./lifecycle/certificates.ts";
import { markOwnGit } from "./lifecycle/orphaned-git.ts";
import { hiddenPaths, type Log, type RunSettings } from "./settings.ts";
import { createBlobStore } from "./storage/blobs.ts";
import { removeLeftovers } from "./storage/trash.ts";
import { openWorkspace } from "./storage/workspace.ts";

export async function openEngine(
  settings: RunSettings,
  log: Log,
  { makeRoom, makeSpareRoom, hold }: Pick<Engine, "makeRoom" | "makeSpareRoom" | "hold">,
): Promise<Engine> {
  const workspace = openWorkspace(settings.workspace);
  markOwnGit(workspace);
  await removeLeftovers(workspace, log);
  const { tokenFile, extraCaFile } = settings;
  const hidden = hiddenPaths({ ...settings, workspace: workspace.root });
  // The token file may be a link that is later pointed elsewhere. Its first target stays hidden too.
  if (tokenFile) hidden.push(realpathSync(tokenFile));
  const platform = platformNetwork(settings.isolation, process.env);
  const caFiles = [...(extraCaFile ? [extraCaFile] : []), ...platform.caFiles];
  const memoryLimit = ownMemoryLimit();
  return {
    settings,
    workspace,
    log,
    makeRoom,
    makeSpareRoom,
    hold,
    blobs: createBlobStore(workspace, settings.maxBlobBytes, makeRoom),
    caBundle: caFiles.length === 0 ? undefined : await writeCaBundle(workspace, caFiles),
    platform,
    launchers: createLauncherPool({ confined: settings.isolation === "enforce", hidden }),
    readPaths: readableParts(settings.readPaths, hidden),
    memoryReserve: memoryLimit && (await import("./limits/memory-reserve.ts")).keepMemoryReserve(memoryLimit),
    mirrorQueue: createKeyedQueue(),
    ports: new Set(),
  };
}
