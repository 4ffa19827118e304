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

/** UTF-16 without a byte order mark is valid UTF-8, with a NUL beside each ASCII character. */
export function refuseNul(text: string, fileName: string): void {
  if (!text.includes("\0")) return;
  const line = text.slice(0, text.indexOf("\0")).split("\n").length;
  const message = `${fileName}, line ${line}: there is a NUL character, as in UTF-16 without a byte order mark.`;
  throw new TasukuError("invalid_encoding", message, { hint: "Save the file as UTF-8.", kind: "usage" });
}
