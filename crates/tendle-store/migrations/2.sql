-- The accounts of a team's server. The local user has none.
CREATE TABLE accounts (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

-- One row, of what holds for all of them.
CREATE TABLE team (id INTEGER PRIMARY KEY CHECK (id = 0), record TEXT NOT NULL) STRICT;
