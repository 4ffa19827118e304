import type { Static, TSchema } from "@sinclair/typebox";
import { TasukuError } from "./errors.js";
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;
export interface TransportOptions {
    /** The server's address. It may have a path, behind a reverse proxy. */
    url: string;
    token?: string | undefined;
    /** Sent with every request, and never to another host. */
    headers?: Record<string, string> | undefined;
    fetch?: Fetch | undefined;
}
export interface Call {
    method?: string;
    headers?: Record<string, string>;
    body?: string | Blob;
    signal?: AbortSignal | undefined;
    /** Error statuses to return as a reply instead of throwing. */
    accept?: number[];
}
/** Resolves to a successful reply. Any other outcome is a `TasukuError`, or the reason of an abort. */
export type Send = (path: string, call?: Call) => Promise<Response>;
export declare function createTransport({ url, token, headers, fetch: customFetch }: TransportOptions): Send;
export declare function connectionError(error: unknown, server?: string): TasukuError;
export declare function parseJson(source: Uint8Array | string | undefined): unknown;
export declare function readReply<T extends TSchema>(response: Response, schema: T, signal?: AbortSignal): Promise<Static<T>>;
export declare function checkReply<T extends TSchema>(schema: T, value: unknown): Static<T>;
