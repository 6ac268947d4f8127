-- Each record is JSON. One that is open still needs something done.
CREATE TABLE records (
    kind TEXT NOT NULL,
    id INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT;

CREATE INDEX open_records ON records (kind, id) WHERE is_open;
