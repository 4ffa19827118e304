// What statebox.yml may hold. To add a key, describe it here, give it its default in decode.ts, and
// run `npm run build:schema`, which writes docs/statebox.schema.json for editors.
// `expected` completes the sentence "must be …" when a value doesn't fit.
import { type SchemaOptions, type TProperties, Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { ADAPTER_NAMES } from "../adapters/adapters.ts";
import { ORDERS } from "../adapters/order.ts";
import {
  CONFIG_VERSION,
  DEFAULT_CHECK_TIMEOUT,
  DEFAULT_INCLUDE,
  DEFAULT_SAMPLES,
  DEFAULT_VARIABLE,
  MAX_SAMPLES,
  RESERVED_VARIABLES,
  URL_FORMATS,
} from "./config.ts";

/** Not blank, and without a NUL, which no path, variable or command can hold. */
const NOT_BLANK = "(?=[^\\u0000]*$)\\s*\\S";

const Text = (options: SchemaOptions = {}) => Type.String({ pattern: `^${NOT_BLANK}`, ...options });

const Count = (maximum: number, options: SchemaOptions) =>
  Type.Integer({ minimum: 0, maximum, expected: `a whole number up to ${maximum}`, ...options });

function Choice<T extends string>(values: readonly T[], options: SchemaOptions) {
  const literals = values.map((value) => Type.Literal(value));
  return Type.Union(literals, { expected: `one of ${values.join(", ")}`, ...options });
}

/** A group of keys, all optional. */
const Section = <T extends TProperties>(keys: T, description: string) => Type.Partial(Strict(keys), { description });

const Variable = Text({
  pattern: `^(?!(${RESERVED_VARIABLES.join("|")})$)[A-Za-z_]\\w*$`,
  expected: `the name of a variable, and none of ${RESERVED_VARIABLES.join(", ")}`,
});

const databaseKeys = (description: string, defaultVariables: string | string[]) =>
  Strict(
    {
      path: Text({
        description: "The real SQLite file, relative to statebox.yml. It need not exist yet.",
        pattern: `^(?!\\s*([A-Za-z][\\w+.-]*:|~[/\\\\]|\\$))${NOT_BLANK}`,
        expected: "the plain path of a SQLite file, without a scheme, ~ or a variable",
      }),
      sandbox_path_env: Type.Optional(
        Type.Array(Variable, {
          description: "The variable in which the app finds its database, or a list of them, which may be empty.",
          default: defaultVariables,
        }),
      ),
      url_format: Type.Optional(
        Choice(URL_FORMATS, {
          description: "What the variable holds: the path, the file's folder, or a URL with that scheme.",
        }),
      ),
    },
    { description },
  );

const DatabaseKeys = databaseKeys("The main database, which sandboxes fork.", DEFAULT_VARIABLE);

const Databases = Type.Record(Type.String(), databaseKeys("Another database, which sandboxes fork too.", []), {
  description: "More databases, each under a name of your choice.",
});

const Variables = Type.Record(Type.String(), Type.String(), {
  description: `More variables for a sandbox. A value may hold \${PORT}, \${SANDBOX_ID} and \${DB_PATH}.`,
});

const Checks = Type.Record(Type.String(), Text(), {
  description: "Shell commands that must pass before a promote, such as tests, each under a name of your choice.",
});

const CheckTimeout = Count(86_400, {
  description: "The seconds after which a check is ended, and fails.",
  default: DEFAULT_CHECK_TIMEOUT,
  minimum: 1,
  expected: "a whole number of seconds, from 1 to 86400",
});

const migrations = {
  dir: Text({
    description: "The folder of migrations. The default is the adapter's.",
    pattern: `^(?!\\s*[/\\\\])${NOT_BLANK}`,
    expected: "relative to statebox.yml",
  }),
  apply: Text({ description: "A shell command that migrates the database, in place of the adapter's." }),
  order: Choice(ORDERS, { description: "The order of plain SQL files, where 9 and 10 sort differently by name." }),
  bookkeeping_tables: Type.Array(Text(), {
    description: "Tables in which your migration tool keeps its records, besides those that statebox knows.",
  }),
};

export const MAX_SPARES = 32;

const worktree = {
  include: Type.Array(Text(), {
    description: "Ignored files that a sandbox needs, as .gitignore patterns.",
    default: DEFAULT_INCLUDE,
  }),
  setup: Text({ description: "A shell command, run once in each new sandbox and before a promote's migrations." }),
  spares: Count(MAX_SPARES, {
    description: "Spare worktrees to keep ready. Each create refills them in the background.",
    default: 0,
  }),
};

const diff = {
  samples: Count(MAX_SAMPLES, {
    description: "Changed rows shown for each table. 0 keeps row values out of diffs and reports.",
    default: DEFAULT_SAMPLES,
  }),
};

const checkpoints = {
  auto: Type.Boolean({
    description: "Whether run, exec, migrate and sync make checkpoints by themselves.",
    default: true,
    expected: "true or false",
  }),
};

const storage = {
  compact: Type.Boolean({
    description: "Keep automatic snapshots and discarded forks as differences, not as files of their own.",
    default: false,
    expected: "true or false",
  }),
};

const provider = {
  default: Text({ description: "The name of a sandbox profile in providers.yml." }),
  kinds: Type.Record(Type.String(), Text(), { description: "A profile for each kind of run." }),
};

export const ConfigFile = Strict(
  {
    version: Type.Optional(Count(9999, { description: "The format of this file.", default: CONFIG_VERSION })),
    adapter: Type.Optional(
      Choice(ADAPTER_NAMES, { description: "The tool that applies migrations.", default: "raw-sqlite" }),
    ),
    database: DatabaseKeys,
    databases: Type.Optional(Databases),
    variables: Type.Optional(Variables),
    migrations: Type.Optional(Section(migrations, "Where migrations are, and how they run.")),
    worktree: Type.Optional(Section(worktree, "What a sandbox needs besides the tracked files.")),
    checks: Type.Optional(Checks),
    check_timeout: Type.Optional(CheckTimeout),
    diff: Type.Optional(Section(diff, "What diffs and reports show.")),
    checkpoints: Type.Optional(Section(checkpoints, "When a sandbox's state is recorded.")),
    confine: Type.Optional(
      Type.Boolean({
        description: "Whether agent run and exec confine their command, as with --confine.",
        default: false,
        expected: "true or false",
      }),
    ),
    storage: Type.Optional(Section(storage, "How copies of the databases are kept.")),
    provider: Type.Optional(Section(provider, "Where remote runs go.")),
  },
  { title: "statebox.yml" },
);
export type ConfigFile = typeof ConfigFile.static;
