import { projectRoot } from "../../support/scratch.ts";

/** The command that builds the Dockerfile. `standIns` are the build arguments of locally made images, if any. */
export function buildCommand(engine, { tag, args, standIns, context = projectRoot, target = undefined }) {
  return [
    ...engine.argv,
    "build",
    // Podman's own format has no HEALTHCHECK.
    ...(engine.isPodman ? ["--format=docker", "--layers"] : []),
    // Package mirrors may be known only to this machine's own resolver.
    ...(standIns ? ["--network=host"] : []),
    ...(standIns && engine.isPodman ? ["--pull=never"] : []),
    ...Object.entries({ ...standIns, ...args }).map(([name, value]) => `--build-arg=${name}=${value}`),
    ...(target ? [`--target=${target}`] : []),
    `--tag=${tag}`,
    context,
  ];
}
