// A promote's journal gets one entry for each database. Version 1 kept only the rehearsal's counts, in one column for
// the migrations and in another for migrations and rows together. The step says which of the two applies.
export const journalByDatabase = [
  "ALTER TABLE promotions ADD COLUMN databases TEXT NOT NULL DEFAULT '[]'",
  // Those promotes passed their rehearsal's checks, or were let through, and nothing judged them again.
  `ALTER TABLE promotions ADD COLUMN allowed TEXT NOT NULL DEFAULT '{"allowDataLoss":true}'`,
  `UPDATE promotions SET databases = json_array(json_object(
    'name', 'main', 'before_sha256', before_sha256, 'after_sha256', after_sha256, 'changed', NULL,
    'written_by_others', json_array(),
    'rehearsed', json(CASE WHEN data NOT NULL AND step IN ('commit', 'record', 'done')
      THEN json_extract(data, '$.rehearsed') ELSE rehearsed END),
    'rows', json(json_extract(data, '$.written')), 'pending', NULL, 'undo_mark', NULL))`,
  "UPDATE promotions SET data = json_remove(data, '$.rehearsed', '$.written')",
  "ALTER TABLE promotions DROP COLUMN before_sha256",
  "ALTER TABLE promotions DROP COLUMN after_sha256",
  "ALTER TABLE promotions DROP COLUMN rehearsed",
];
