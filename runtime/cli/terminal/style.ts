import picocolors from "picocolors";
import { visible, visibleCode, warningLines } from "../../changes/report/text.ts";

export { visible } from "../../changes/report/text.ts";
export { grouped, plural } from "../../protocol/wording.ts";

export type Colors = ReturnType<typeof picocolors.createColors>;

/** A stream of the process, or something that stands between a run and one. */
export interface Screen {
  isTTY?: boolean | undefined;
  write(data: string | Uint8Array, done?: () => void): unknown;
}
export type Screens = Record<"stdout" | "stderr", Screen>;

/** FORCE_COLOR decides if it is set. Otherwise colour needs a capable terminal, and no NO_COLOR. */
export function colors(stream: Screen): Colors {
  const { FORCE_COLOR, NO_COLOR } = process.env;
  if (FORCE_COLOR) return picocolors.createColors(FORCE_COLOR !== "0" && FORCE_COLOR !== "false");
  return picocolors.createColors(!NO_COLOR && isCapableTerminal(stream));
}

export function isCapableTerminal(stream: Screen): boolean {
  return stream.isTTY === true && process.env.TERM !== "dumb";
}

/** Like `visible`, for text whose line breaks and tabs are its layout, such as a tool's message. */
export function visibleLines(text: string): string {
  return text.split(/\r?\n/).map(visibleCode).join("\n");
}

export function warningText(warning: { code: string; message: string }): string {
  return warningLines(warning).map(visible).join("\n");
}

export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let value = bytes;
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${value.toFixed(unit > 0 && value < 9.95 ? 1 : 0)} ${units[unit]}`;
}
