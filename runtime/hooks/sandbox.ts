import { errorCode } from "../protocol/errors.ts";
import { isInsideConfinement } from "../statebox/confine/parent.ts";
import { type Location, locate } from "../statebox/project.ts";

export interface SandboxRef {
  id: string;
  /** Its project's folder in the main checkout. */
  root: string;
}

/** An agent may be anywhere, also outside any repository. */
export async function locateIfAny(folder: string): Promise<Location | undefined> {
  try {
    return await locate(folder);
  } catch (error) {
    if (errorCode(error) === "not_a_repository") return undefined;
    throw error;
  }
}

/** The sandbox that a folder is in. */
export async function sandboxAt(folder: string): Promise<SandboxRef | undefined> {
  if (isInsideConfinement()) return { id: process.env.SANDBOX_ID ?? "", root: "/" };
  const { inside, root } = (await locateIfAny(folder)) ?? {};
  return inside === undefined || root === undefined ? undefined : { id: inside, root };
}

export const isSameSandbox = (one: SandboxRef, other: SandboxRef | undefined): boolean =>
  one.id === other?.id && one.root === other.root;
