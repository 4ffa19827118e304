import { type ObjectOptions, type TObject, type TProperties, type TSchema } from "@sinclair/typebox";
import type { Code } from "./codes/catalog.js";
/** An object that refuses fields it does not know. */
export declare function Strict<T extends TProperties>(properties: T, options?: ObjectOptions): TObject<T>;
export declare function OneOf<const T extends string[]>(...values: T): import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<T[number]>[]>;
export declare function Nullable<T extends TSchema>(schema: T): import("@sinclair/typebox").TUnion<[T, import("@sinclair/typebox").TNull]>;
export declare const Count: import("@sinclair/typebox").TInteger;
/** `expected` is our own keyword. It completes "must be ..." in a validation error. */
export declare const Sha256: import("@sinclair/typebox").TString;
export declare const VariableName: import("@sinclair/typebox").TString;
export declare const RunId: import("@sinclair/typebox").TString;
/** Any string on the wire, since a newer server may send new codes. Only our own source is held to the catalog. */
export declare const CodeField: import("@sinclair/typebox").TUnsafe<Code>;
export declare const Warning: TObject<{
    code: import("@sinclair/typebox").TUnsafe<Code>;
    message: import("@sinclair/typebox").TString;
}>;
export type Warning = typeof Warning.static;
export declare const Text: import("@sinclair/typebox").TString;
export declare const Argv: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
export declare const Path: import("@sinclair/typebox").TString;
