-- When each room was last forgotten. Its device and its calendar still hold its past, which must not return.
CREATE TABLE forgettings (device TEXT PRIMARY KEY, time_s REAL NOT NULL) WITHOUT ROWID;
-- A room's records are found by the column `device`. A notice about several rooms, or none, has NULL there.
ALTER TABLE notices ADD COLUMN device TEXT;
UPDATE notices SET device = json_extract(about, '$.devices[0]') WHERE json_array_length(about, '$.devices') = 1;
ALTER TABLE dropped_notices ADD COLUMN device TEXT;
