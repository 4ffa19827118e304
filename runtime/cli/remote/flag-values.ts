// Reads the value of one flag. Each error names the flag.
import { errorMessage, usageError } from "../../protocol/errors.ts";
import { parseSize } from "../../protocol/sizes.ts";
import { decodeText, refuseNul } from "../../protocol/text.ts";

export function splitAssignment(text: string): [name: string, value: string | undefined] {
  const at = text.indexOf("=");
  return at === -1 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

/** Secrets come from the environment, since any user of the machine can read an argument list. */
export function requireVariable(flag: string, name: string): string {
  // What was given is not repeated: it may be the secret itself.
  if (!/^[A-Za-z_]\w*$/.test(name))
    throw usageError(`${flag} takes a variable's name, and reads its value from the environment.`);
  const value = process.env[name];
  if (value === undefined) throw usageError(`${flag}: the variable ${name} is not set.`, `Export ${name} first.`);
  return value;
}

export async function readInput(flag: string, file: string): Promise<string> {
  const bytes = await (file === "-" ? Bun.stdin : Bun.file(file)).bytes().catch((error: unknown) => {
    throw usageError(`${flag}: ${file} can't be read: ${errorMessage(error)}`);
  });
  const name = file === "-" ? "The input" : file;
  const text = decodeText(bytes, name);
  refuseNul(text, name);
  return text;
}

export function toNumber(flag: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^\d+(\.\d+)?$/.test(text)) throw usageError(`${flag} takes a number, not "${text}".`);
  return text === undefined ? undefined : Number(text);
}

export async function readJson(flag: string, file: string): Promise<Record<string, unknown>> {
  const text = await readInput(flag, file);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw usageError(`${flag}: ${file} is not JSON: ${errorMessage(error)}`);
  }
}

export function toSize(flag: string, text: string): number {
  try {
    return parseSize(text);
  } catch (error) {
    throw usageError(`${flag}: ${errorMessage(error)}`);
  }
}
