-- +goose Up

-- A served run is left to the daemon, while there is one.
ALTER TABLE runs ADD COLUMN served BOOLEAN NOT NULL DEFAULT FALSE;
-- The keyed hash of the idempotency key that it was started with, if any.
ALTER TABLE runs ADD COLUMN start_key TEXT;

CREATE UNIQUE INDEX runs_started_once ON runs (start_key) WHERE start_key IS NOT NULL;
CREATE INDEX runs_due ON runs (wake_at) WHERE wake_at > 0;
CREATE INDEX runs_of_workflow ON runs (workflow, id);
CREATE INDEX runs_retrying ON runs (retry_of, id) WHERE retry_of <> '';
-- Most runs complete, and those are found without help.
CREATE INDEX runs_by_status ON runs (status, id) WHERE status <> 'completed';

-- What model calls consumed, for each meter that counts them and each second.
CREATE TABLE spending (
    meter    TEXT NOT NULL,                -- a keyed hash of its name
    second   BIGINT NOT NULL,
    sent     BIGINT NOT NULL,              -- tokens
    received BIGINT NOT NULL,
    unpriced BIGINT NOT NULL,
    cost     BIGINT NOT NULL,              -- billionths of a dollar
    PRIMARY KEY (meter, second)
);

-- Small records that are read and written whole: stored workflows, their state.
CREATE TABLE documents (
    kind   TEXT NOT NULL,
    id     BIGINT NOT NULL,
    parent TEXT NOT NULL,                  -- a keyed hash of what it belongs to
    name   TEXT,                           -- a keyed hash of its unique name, if any
    body   BYTEA NOT NULL,                 -- JSON, sealed
    PRIMARY KEY (kind, id)
);

CREATE INDEX documents_of_parent ON documents (kind, parent, id);
CREATE UNIQUE INDEX documents_named ON documents (kind, name) WHERE name IS NOT NULL;

-- The last id given out for each kind, so that none is ever used again.
CREATE TABLE counters (
    kind TEXT PRIMARY KEY,
    last BIGINT NOT NULL
);
