-- What each route has yet to take. Version 1 kept the whole body for its one webhook, and is converted.
CREATE TABLE IF NOT EXISTS notices (number, key, body, queued_s);
ALTER TABLE notices RENAME TO earlier_notices;
CREATE TABLE notices (
    number INTEGER PRIMARY KEY, route TEXT NOT NULL, key TEXT NOT NULL,
    text TEXT NOT NULL, dated TEXT, about TEXT NOT NULL, queued_s REAL NOT NULL
);
CREATE INDEX notices_by_route ON notices (route, key);
INSERT INTO notices
SELECT
    number, 'webhook', key,
    substr(json_extract(body, '$.text'), length(json_extract(body, '$.roomseer.site') || ' · ') + 1),
    CASE json_extract(body, '$.roomseer.alert.late')  -- a late alert's text has its time already
        WHEN 0 THEN strftime('raised %Y-%m-%d %H:%M UTC', json_extract(body, '$.roomseer.time'))
    END,
    json_extract(body, '$.roomseer'), queued_s
FROM earlier_notices;
DROP TABLE earlier_notices;

CREATE TABLE dropped_notices (
    route TEXT NOT NULL, cause TEXT NOT NULL, text TEXT, queued_s REAL NOT NULL, dropped_s REAL NOT NULL
);

-- The faults that each route has been told of, and not yet of their end. Version 1 knew only silences.
CREATE TABLE told_faults (
    route TEXT, kind TEXT, device TEXT, gist TEXT, wording TEXT NOT NULL, PRIMARY KEY (route, kind, device, gist)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS silences (device);
INSERT INTO told_faults SELECT 'webhook', 'silence', device, '', '' FROM silences WHERE device != 'the broker';
INSERT INTO told_faults SELECT 'webhook', 'broker', '', '', '' FROM silences WHERE device = 'the broker';
DROP TABLE silences;
