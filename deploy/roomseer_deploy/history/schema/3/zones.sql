-- A stretch in which no zone of a room changed its count. `counts` is JSON: by zone, its people or null.
CREATE TABLE zone_spans (
    device TEXT, start_s REAL, end_s REAL NOT NULL, counts TEXT NOT NULL, PRIMARY KEY (device, start_s)
) WITHOUT ROWID;
