import { errorCode } from "../protocol/errors.ts";
import { locate } from "../statebox/project.ts";

/** The sandbox that a folder is in. An agent may be anywhere, also outside any repository. */
export async function sandboxAt(folder: string): Promise<{ id: string; root: string } | undefined> {
  try {
    const { inside, root } = await locate(folder);
    return inside === undefined || root === undefined ? undefined : { id: inside, root };
  } catch (error) {
    if (errorCode(error) === "not_a_repository") return undefined;
    throw error;
  }
}
