// What `queryDatabase` and its helper process tell each other.
import type { Code } from "../../protocol/codes/catalog.ts";

/** The descriptor of the file to which the helper writes rows, in batches. Each is one JSON array. */
export const ROWS_DESCRIPTOR = 3;

export interface QueryRequest {
  path: string;
  sql: string;
  access: "read" | "write";
  /** For each statement. */
  maxRows?: number | undefined;
  /** For all rows together, as JSON. The query fails beyond it. */
  maxBytes?: number | undefined;
}

export interface StatementSummary {
  /** Empty for a statement that returns no rows. Names may repeat. */
  columns: string[];
  rowCount: number;
  /** Whether rows beyond `maxRows` were left out. */
  truncated: boolean;
  /** The rows that it inserted, updated or deleted itself, not through triggers. */
  changes: number;
  batches: { position: number; length: number }[];
}

export type QueryReply =
  | { statements: StatementSummary[] }
  | { error: { code: Code; message: string; hint: string | undefined; kind: "failed" | "usage" | "refused" } };
