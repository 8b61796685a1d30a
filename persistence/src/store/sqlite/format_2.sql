-- What format 2 adds. names.rs makes the keys, and stamp.rs explains the stamp.
CREATE TABLE names (key TEXT PRIMARY KEY, name TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE stamp (value BLOB NOT NULL) STRICT;
INSERT INTO stamp VALUES (zeroblob(32));
