-- Rows count up in the order of writing, and are never used again.
CREATE TABLE entries (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL,
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    thread TEXT,
    -- The same for near-duplicates.
    likeness INTEGER NOT NULL,
    trace TEXT NOT NULL,
    text TEXT NOT NULL,
    details TEXT NOT NULL,
    UNIQUE (owner, scope, id)
) STRICT;
CREATE INDEX entries_in_order ON entries (owner, scope, row);
CREATE INDEX entries_by_likeness ON entries (owner, scope, likeness);

CREATE TABLE edges (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    relation TEXT NOT NULL,
    target INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    review TEXT NOT NULL,
    author TEXT NOT NULL,
    UNIQUE (source, relation, target)
) STRICT;
CREATE INDEX edges_by_target ON edges (target);

CREATE VIEW superseded AS SELECT target AS row FROM edges WHERE relation = 'supersedes' AND review = 'accepted';

-- All of one model. They can always be made again.
CREATE TABLE vectors (row INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, vector BLOB NOT NULL) STRICT;

-- Entries that wait for a vector. A new text or model gives a new ticket, so a late vector is dropped.
CREATE TABLE pending (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    row INTEGER NOT NULL UNIQUE REFERENCES entries ON DELETE CASCADE
) STRICT;

-- `model`, and `probe`: the vector of one fixed sentence, by which a change of model is noticed.
CREATE TABLE settings (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
