/** One section of docs/errors.md. The texts are Markdown, in whole sentences. */
export interface Area {
  title: string;
  codes: Record<string, { cause: string; remedy: string }>;
}
