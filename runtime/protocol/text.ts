import { TasukuError } from "./errors.ts";

export type TextEncoding = "utf-8" | "utf-16le" | "utf-16be";

/** By the byte order mark, or, for UTF-16 without one, by the zero byte that an ASCII first character has. */
export function detectEncoding([first, second]: Uint8Array): TextEncoding {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return "utf-16be";
  return "utf-8";
}

/** The text of a file as editors save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function decodeText(bytes: Uint8Array, fileName: string): string {
  // Bun's types list only some of the labels that its decoder takes.
  const encoding = detectEncoding(bytes) as "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf("\uFFFD")).split("\n").length;
    throw new TasukuError(
      "invalid_encoding",
      `${fileName}, line ${line}: this is not valid ${encoding.toUpperCase()}.`,
      {
        hint: "Save the file as UTF-8.",
        kind: "usage",
      },
    );
  }
}
