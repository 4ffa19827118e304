// An agent's output is untrusted JSON. These readers treat a field of the wrong type as absent.
import type { JsonObject } from "./agent.ts";

export function asObject(value: unknown): JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as JsonObject) : {};
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asCount(value: unknown): number {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : 0;
}

/** A tool's result: text, or a list of blocks of which only some are text. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  const blocks = asList(content).map(asObject);
  return blocks.map((block) => (block.type === "text" ? asText(block.text) : `[${asText(block.type)}]`)).join("\n");
}

const MAX_DEPTH = 200;

/**
 * Returns undefined for invalid JSON, and for JSON so deep that masking it could overflow the
 * stack.
 */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return isShallow(value, MAX_DEPTH) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isShallow(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((item) => isShallow(item, levels - 1));
}
