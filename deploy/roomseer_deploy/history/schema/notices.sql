-- What the webhook has yet to take, and the devices that it has been told are silent.
CREATE TABLE IF NOT EXISTS notices (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, body TEXT NOT NULL, queued_s REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS silences (device TEXT PRIMARY KEY) WITHOUT ROWID;
