// What a path, glob, URL or git ref from a request or a reply may be.

/**
 * Says what is wrong if `path` could lead out of the folder that it is relative to, or into .git.
 */
export function relativePathProblem(path: string): string | undefined {
  if (/\p{Cc}/u.test(path)) return "must not hold control characters";
  if (path.startsWith("/")) return "must be a relative path";
  const parts = path.split("/");
  if (parts.includes("..")) return 'must not contain ".."';
  return parts.some((part) => part.toLowerCase() === ".git") ? "must not be inside .git" : undefined;
}

export function globProblem(glob: string): string | undefined {
  // Braces and escapes can spell ".." or a leading slash without either being a whole path segment.
  if (/(^|[/{,])\\?\.\\?\.($|[/},])/.test(glob)) return 'must not contain ".."';
  return /^[{\\]+\//.test(glob) ? "must be a relative path" : relativePathProblem(glob);
}

export function urlProblem(text: string): string | undefined {
  if (!/^https?:\/\/[^\s\p{Cc}\\]+$/iu.test(text) || !URL.canParse(text)) return "must be an http or https URL";
  const { username, password, search, hash } = new URL(text);
  if (username || password) return "must not hold credentials, which would be stored with it";
  return search || hash ? "must not have a query or a fragment" : undefined;
}

/** The rules of `git check-ref-format`, and no leading dash or plus, so that a ref is never an option or a refspec. */
export function refProblem(ref: string): string | undefined {
  if (/^[-+]/.test(ref)) return "must not start with a dash or a plus";
  const malformed = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|^@$|^[/.]|[/.]$|\/[/.]|\.lock(\/|$)/u.test(ref);
  return malformed ? "must be a branch, tag, commit or full ref" : undefined;
}
