-- Ids are 64 random bits, times are milliseconds since the Unix epoch, days are UTC days since
-- then, and costs are billionths of a dollar. A scope is a session, a pool, or all forks of
-- a session, under that session's id with its bits inverted.

-- The last journal record that this database holds.
CREATE TABLE journal (applied INTEGER NOT NULL) STRICT;
INSERT INTO journal VALUES (0);

-- A removed session keeps its row, without a record, so that its spend keeps a name.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    owner INTEGER NOT NULL,
    name TEXT NOT NULL,
    record TEXT
) STRICT;

CREATE TABLE checkpoints (
    session INTEGER NOT NULL,
    number INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session, number)
) STRICT, WITHOUT ROWID;

-- The parts of a session's desk: instructions, approvals that wait, and where its agent stands.
CREATE TABLE parts (
    session INTEGER NOT NULL,
    name TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session, name)
) STRICT;

CREATE TABLE pools (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

CREATE TABLE keys (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- Where an owner is told of what needs a person, and up to which event that has been done.
CREATE TABLE notifiers (owner INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- Calls that were forwarded and are not settled, each with what to charge if it never is.
CREATE TABLE open_calls (id INTEGER PRIMARY KEY, posting TEXT NOT NULL) STRICT;

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    at INTEGER NOT NULL,
    model TEXT NOT NULL,
    basis TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost INTEGER
) STRICT;

-- Sums of calls and usage lines. Nothing that tendle does reads `calls`, so its size costs no time.
CREATE TABLE spend (
    scope INTEGER NOT NULL,
    day INTEGER NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    estimated_calls INTEGER NOT NULL,
    unpriced_calls INTEGER NOT NULL,
    PRIMARY KEY (scope, day, model)
) STRICT, WITHOUT ROWID;

-- Of all time, or with `of_run` since a person last started the session.
CREATE TABLE totals (
    scope INTEGER NOT NULL,
    of_run INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cost INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    estimated_calls INTEGER NOT NULL,
    unpriced_calls INTEGER NOT NULL,
    PRIMARY KEY (scope, of_run)
) STRICT, WITHOUT ROWID;

-- How far each session's output has been searched for usage lines.
CREATE TABLE cursors (session INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- The sequence numbers of those lines, 64 to a word.
CREATE TABLE sequences (
    session INTEGER NOT NULL,
    word INTEGER NOT NULL,
    bits INTEGER NOT NULL,
    PRIMARY KEY (session, word)
) STRICT, WITHOUT ROWID;

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    owner INTEGER NOT NULL,
    session INTEGER,
    record TEXT NOT NULL
) STRICT;
