// The process that `startChore` starts. It opens the project without `loadProject`, which would start another.
import { silentReporter } from "../context.ts";
import { locate, openProject } from "../project.ts";
import { refillSpares } from "../worktree/spares/spares.ts";
import { emptyTrash } from "../worktree/trash.ts";
import { readConfig } from "./load-project.ts";

const [chore, root = ""] = process.argv.slice(-2);
const context = { cwd: root, signal: new AbortController().signal, reporter: silentReporter() };
const project = openProject({ ...(await locate(root)), root }, await readConfig(root), context);
project.ledger[Symbol.dispose]();
if (chore === "trash") await emptyTrash(project);
else await refillSpares(project);
