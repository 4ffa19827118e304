import { Argument, Option } from "commander";
import { ADAPTER_NAMES } from "../../../statebox/adapters/adapters.ts";
import { URL_FORMATS } from "../../../statebox/config/config.ts";
import type { CommandTree } from "./declare.ts";

export function declareSetup({ program, add }: Pick<CommandTree, "program" | "add">): void {
  add(program, "init", "Write statebox.yml, the .gitignore lines and .statebox/", () => import("../init.ts"), [
    "init",
    "init --non-interactive --adapter raw-sqlite --db-path ./dev.db",
  ])
    .option("--non-interactive", "ask nothing: use the flags, and what is detected")
    .addOption(new Option("--adapter <adapter>", "what applies migrations").choices(ADAPTER_NAMES))
    .option("--db-path <path>", "the SQLite file; it need not exist yet")
    .option("--db-env <name>", "the variable in which the app finds its database")
    .addOption(new Option("--url-format <format>", "how that variable spells it").choices(URL_FORMATS))
    .option("--here", "make this folder the project, and not one above or below it")
    .option("--force", "replace an existing statebox.yml");
  add(
    program,
    "doctor",
    "Prove the set-up, by running the migrations on a throwaway copy",
    () => import("../doctor.ts"),
    ["doctor"],
  );
  add(
    program,
    "status",
    "Show configuration, baselines, sandboxes, disk use, and anything broken",
    () => import("../status.ts"),
    ["status"],
  );
  add(program, "completion", "Print the completion script for a shell", () => import("../completion.ts"), [
    "completion bash >> ~/.bashrc",
    "completion zsh >> ~/.zshrc",
    "completion fish > ~/.config/fish/completions/statebox.fish",
  ]).addArgument(new Argument("<shell>", "your shell").choices(["bash", "zsh", "fish"]));
}
