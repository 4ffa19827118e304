import { expect, test } from "bun:test";
import { join } from "node:path";
import { cleanEnv } from "../../../support/programs.ts";
import { column, columnsOf, read } from "../../../support/statebox.ts";
import { DEBIAN_PATH, followRecipe, lacksProgram, startApp, undoRecipe } from "./support.ts";

const lacksRails = lacksProgram(["ruby", "-e", "%w[railties activerecord sqlite3].each { |name| gem name }"], "Rails");

const creating = (table) => `class Create${table} < ActiveRecord::Migration[6.1]
  def change
    create_table(:${table.toLowerCase()}) { |t| t.text :name }
  end
end
`;

const FILES = {
  ".gitignore": "/storage/*\n!/storage/.keep\n/log\n/tmp\n/config/master.key\n",
  "storage/.keep": "",
  "bin/rails": `#!/usr/bin/env ruby
APP_PATH = File.expand_path("../config/application", __dir__)
require "rails/commands"
`,
  "config.ru": "",
  Rakefile: 'require_relative "config/application"\nRails.application.load_tasks\n',
  "config/environment.rb": 'require_relative "application"\nRails.application.initialize!\n',
  "config/application.rb": `require "rails"
require "active_record/railtie"
module Shop
  class Application < Rails::Application
    config.eager_load = false
    config.require_master_key = true
  end
end
`,
  "config/database.yml": `default: &default
  adapter: sqlite3
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
development:
  primary:
    <<: *default
    database: storage/development.sqlite3
  queue:
    <<: *default
    database: storage/queue.sqlite3
    migrations_paths: db/queue_migrate
test:
  <<: *default
  database: storage/test.sqlite3
`,
  "db/migrate/20200101000000_create_users.rb": creating("Users"),
  "db/queue_migrate/20200101000001_create_jobs.rb": creating("Jobs"),
};

test.skipIf(lacksRails)("Rails, with two databases", async () => {
  const app = await startApp({
    files: FILES,
    ignored: { "config/master.key": "0".repeat(32) },
    env: cleanEnv({ PATH: DEBIAN_PATH }),
    start: "bin/rails db:migrate",
    database: "storage/development.sqlite3",
  });
  const queue = join(app.root, "storage/queue.sqlite3");
  await followRecipe(app, "Rails", {
    before: {
      // Loading the schema empties the database that the test environment opens.
      async diff() {
        await app.shell("statebox exec age -- env RAILS_ENV=test bin/rails db:schema:load");
        const [sandbox, diff] = [await app.json("show", "age"), await app.json("diff", "age")];
        expect(column(sandbox.db_path, "SELECT name FROM users")).toEqual(["Ada"]);
        expect(diff.databases.queue.schema).toMatchObject([{ name: "jobs", change: "altered" }]);
        expect(columnsOf(queue, "jobs")).not.toContain("priority");
      },
    },
  });
  expect(columnsOf(queue, "jobs")).toContain("priority");
  expect(read(app.root, "db/schema.rb")).toContain('t.integer "age"');
  expect(read(app.root, "db/queue_schema.rb")).toContain('t.integer "priority"');

  await undoRecipe(app, "SELECT version FROM schema_migrations", ["20200101000000"]);
  expect(columnsOf(queue, "jobs")).not.toContain("priority");
  expect(column(queue, "SELECT version FROM schema_migrations")).toEqual(["20200101000001"]);
  expect(read(app.root, "db/schema.rb")).not.toContain('"age"');
});
