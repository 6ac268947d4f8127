CREATE TABLE passwords (
    owner INTEGER PRIMARY KEY,
    hash TEXT NOT NULL
) STRICT;

-- An account has at most one link. That for the first administrator has the owner 0.
CREATE TABLE links (
    owner INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    purpose TEXT NOT NULL,
    expires INTEGER NOT NULL
) STRICT;

CREATE TABLE tokens (
    digest BLOB PRIMARY KEY,
    id INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    name TEXT,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    is_for_credit INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- `turn` counts the entries of one actor, which is 0 for whoever has not signed in.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    actor INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    account TEXT,
    entry TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX audit_by_actor ON audit (actor, turn);
CREATE INDEX audit_by_account ON audit (account, id);
