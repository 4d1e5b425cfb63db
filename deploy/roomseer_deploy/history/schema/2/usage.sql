-- Hourly totals and bookings, as arrays of a month or so: see usage/blocks.py.
CREATE TABLE IF NOT EXISTS totals (device TEXT, block INTEGER, records BLOB NOT NULL, PRIMARY KEY (device, block));
CREATE TABLE IF NOT EXISTS bookings (device TEXT, block INTEGER, records BLOB NOT NULL, PRIMARY KEY (device, block));
-- Up to this time a room's spans are in its totals, and its bookings have been judged.
CREATE TABLE IF NOT EXISTS tallies (device TEXT PRIMARY KEY, until_s INTEGER NOT NULL) WITHOUT ROWID;
-- What has been read of each room's calendar: see usage/calendars.py.
CREATE TABLE IF NOT EXISTS calendars (
    device TEXT PRIMARY KEY, source TEXT NOT NULL, edition TEXT NOT NULL, tried_s REAL NOT NULL, fault TEXT,
    start_s REAL NOT NULL, end_s REAL NOT NULL
) WITHOUT ROWID;
