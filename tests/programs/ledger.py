"""Adds a row for each line, as a server would: one connection stays, and others come and go."""

import sqlite3
import sys
from contextlib import closing

writer = sqlite3.connect("rows.db", isolation_level=None)
writer.execute(f"pragma journal_mode = {sys.argv[1]}")
writer.execute("create table rows (word)")
for line in sys.stdin:
    writer.execute("insert into rows values (?)", [line.strip()])
    with closing(sqlite3.connect("rows.db")) as reader:
        print("rows:", *(word for (word,) in reader.execute("select word from rows")))
