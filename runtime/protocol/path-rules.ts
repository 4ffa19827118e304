// What a path or glob from a request or a reply may be.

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
