-- A stretch in which a room's state did not change. Nothing is known of the time between spans.
CREATE TABLE IF NOT EXISTS spans (
    device TEXT, start_s REAL, end_s REAL NOT NULL, occupancy TEXT NOT NULL, people INTEGER, activity TEXT,
    PRIMARY KEY (device, start_s)
) WITHOUT ROWID;
