import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { TasukuError } from "./errors.ts";

/**
 * The text of a file: UTF-8, or UTF-16 if a byte order mark says so. Invalid bytes are refused,
 * because replacing them would put wrong text into a database without a word.
 */
export function decodeText(bytes: Uint8Array, fileName: string): string {
  // Bun's types list only some of the labels that its decoder takes.
  const encoding = (getBOMEncoding(bytes) ?? "utf-8") as "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    // The decoder doesn't say where it failed. A lenient one marks the place.
    const marked = new TextDecoder(encoding).decode(bytes);
    const line = marked.slice(0, marked.indexOf("\uFFFD")).split("\n").length;
    const message = `${fileName}, line ${line}: this is not valid ${encoding.toUpperCase()}.`;
    throw new TasukuError("invalid_encoding", message, { hint: "Save the file as UTF-8.", kind: "usage" });
  }
}
