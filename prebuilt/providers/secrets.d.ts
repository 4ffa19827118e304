export type SecretScope = "organization" | "repository";
/** A table such as `process.env` or a Worker's `env`, or a look-up in a secret store. */
export type SecretSource = Readonly<Record<string, unknown>> | ((name: string) => string | undefined | Promise<string | undefined>);
export type Secrets = {
    [Scope in SecretScope]?: SecretSource | undefined;
};
/**
 * Returns a secret's value. Throws an error with the secret's name if it is missing or can't go in
 * a header.
 */
export type ReadSecret = (name: string) => Promise<string>;
/**
 * Reads from one scope only, with no fallback. A repository's profile can name any host, so it must
 * not be able to read the organization's secrets.
 */
export declare function secretReader(secrets: Secrets, scope: SecretScope): ReadSecret;
export declare function templateProblem(template: string): string | undefined;
/** Fills in each `${secrets.NAME}`. References inside a value are not expanded. */
export declare function renderHeader(template: string, read: ReadSecret): Promise<string>;
