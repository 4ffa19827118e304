import type { Report } from "./validate.js";
export declare const MAX_LABELS = 32;
export declare const Labels: import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TString>;
export type Labels = typeof Labels.static;
/** A name can't hold "=", so the first one ends it. */
export declare const LabelFilter: import("@sinclair/typebox").TString;
export declare function labelPairs(labels?: Labels): string[];
/** Labels are stored and listed as they are, since a masked one could not be found again. */
export declare function checkLabels(labels: Labels, secrets: (string | undefined)[], report: Report): void;
