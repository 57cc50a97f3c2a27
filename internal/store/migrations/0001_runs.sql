-- +goose Up

-- Times are microseconds since 1970. The types are those that SQLite and
-- PostgreSQL both understand.

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,           -- sorts by age
    workflow   TEXT NOT NULL,
    status     TEXT NOT NULL,
    owner      TEXT NOT NULL,              -- empty while nobody is advancing it
    epoch      BIGINT NOT NULL,            -- rises with each new owner
    mail       BIGINT NOT NULL DEFAULT 0,  -- the number of messages in its inbox
    source     TEXT NOT NULL,              -- the blob that pins its files
    params     BYTEA NOT NULL,             -- sealed
    retry_of   TEXT NOT NULL,
    outputs    BYTEA,                      -- JSON, masked
    error      TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    wake_at    BIGINT NOT NULL DEFAULT 0,  -- zero for never
    ended_at   BIGINT
);

CREATE INDEX runs_open ON runs (owner) WHERE ended_at IS NULL;

CREATE TABLE records (
    run     TEXT NOT NULL,
    seq     BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    path    TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    body    BYTEA NOT NULL,                -- JSON, masked
    sealed  BYTEA                          -- the real body, if masking changed it
);

CREATE UNIQUE INDEX records_order ON records (run, seq);

CREATE TABLE messages (
    run  TEXT NOT NULL,
    seq  BIGINT NOT NULL,
    wait TEXT NOT NULL,                    -- the approval that it decides, if any
    at   BIGINT NOT NULL,
    body BYTEA NOT NULL,                   -- sealed
    PRIMARY KEY (run, seq)
);

CREATE UNIQUE INDEX messages_one_decision ON messages (run, wait) WHERE wait <> '';

CREATE TABLE blobs (
    name TEXT PRIMARY KEY,                 -- a keyed hash of the content
    data BYTEA NOT NULL
);

-- What Baton has learned and may forget, such as which models ignore schemas.
CREATE TABLE hints (
    name       TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
