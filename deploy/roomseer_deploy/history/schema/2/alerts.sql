CREATE TABLE IF NOT EXISTS alerts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, device TEXT NOT NULL, id TEXT NOT NULL, time_s REAL NOT NULL,
    received_s REAL NOT NULL, is_time_estimated INTEGER NOT NULL, payload TEXT NOT NULL, UNIQUE (device, id)
);
CREATE INDEX IF NOT EXISTS alerts_by_time ON alerts (time_s);
CREATE INDEX IF NOT EXISTS alerts_by_room ON alerts (device, time_s);
-- A query uses these two only if it spells the rule as they do. They spare it the reading of each payload.
CREATE INDEX IF NOT EXISTS alerts_by_rule ON alerts (json_extract(payload, '$.rule'), time_s, device, id);
CREATE INDEX IF NOT EXISTS alerts_to_judge ON alerts (device, id) WHERE json_extract(payload, '$.rule') != 'test';
-- Apart from the alerts, which expire sooner. `is_right` is NULL once the verdict is withdrawn.
-- Version 1 forbade that, and SQLite drops a constraint only with its table.
CREATE TABLE IF NOT EXISTS verdicts (device, id, is_right, label, given_s);
ALTER TABLE verdicts RENAME TO earlier_verdicts;
CREATE TABLE verdicts (
    device TEXT, id TEXT, is_right INTEGER, label TEXT, given_s REAL NOT NULL, PRIMARY KEY (device, id)
) WITHOUT ROWID;
INSERT INTO verdicts SELECT * FROM earlier_verdicts;
DROP TABLE earlier_verdicts;
-- The broker keeps alerts for this id while the dashboard is down.
CREATE TABLE IF NOT EXISTS session AS SELECT 'roomseer-dashboard-' || lower(hex(randomblob(6))) AS client_id;
-- The last alert that has been read from each device's journal, and the time before which none is wanted.
CREATE TABLE IF NOT EXISTS journals (device TEXT PRIMARY KEY, alert_id TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS beginning AS SELECT (julianday() - julianday('1970-01-01')) * 86400 AS time_s;
