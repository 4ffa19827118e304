export type SecretScope = "organization" | "repository";
/** A table such as `process.env` or a Worker's `env`, or a look-up in a secret store. */
export type SecretSource = Readonly<Record<string, unknown>> | ((name: string) => string | undefined | Promise<string | undefined>);
export type Secrets = {
    [Scope in SecretScope]?: SecretSource | undefined;
};
/** Gives the value of a secret that is fit for a header, or throws an error that names it. */
export type ReadSecret = (name: string) => Promise<string>;
/**
 * One scope never stands in for the other: a repository's profile names a host of its own choosing, so it must not
 * read the organization's secrets.
 */
export declare function secretReader(secrets: Secrets, scope: SecretScope): ReadSecret;
export declare function templateProblem(template: string): string | undefined;
/** Fills in each `${secrets.NAME}`. A value is never expanded in its turn. */
export declare function renderHeader(template: string, read: ReadSecret): Promise<string>;
