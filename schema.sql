-- The record of a data folder. This is format 1; store.c says how later formats migrate.
-- Times are microseconds since 1970. The daemon is the only writer; anyone may read.

CREATE TABLE jobs (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    kind        TEXT NOT NULL,
    status      TEXT NOT NULL CHECK (status = 'queued' OR status = 'running' OR
                    status = 'succeeded' OR status = 'failed' OR status = 'cancelled'),
    label       TEXT,

    -- For the scheduler.
    priority    INTEGER NOT NULL,
    device      TEXT NOT NULL,               -- the devices that may run it; '' for any
    waiting_for INTEGER NOT NULL,            -- inputs that other jobs have yet to produce
    company     INTEGER NOT NULL,            -- 0 runs alone, 1 may interrupt or be interrupted,
                                             -- 2 may also join a batch
    split_ms    REAL NOT NULL,               -- its rough cost if devices can share it, else 0
    timeout_s   REAL NOT NULL,               -- 0 for none
    attempts    INTEGER NOT NULL DEFAULT 0,
    crashes     INTEGER NOT NULL DEFAULT 0,  -- workers lost while it ran alone

    created_at  INTEGER NOT NULL,
    started_at  INTEGER,
    finished_at INTEGER,

    device_name TEXT,
    device_type TEXT,
    algorithm   TEXT,
    batch_size  INTEGER,
    input_rows  INTEGER,                     -- of its longest input
    build_ms    REAL,
    upload_ms   REAL,
    compute_ms  REAL,
    download_ms REAL,

    -- JSON, exactly as the API gives it.
    runs_ms     TEXT,
    shares      TEXT,
    error       TEXT CHECK ((error IS NOT NULL) = (status = 'failed')),
    result      TEXT CHECK ((result IS NOT NULL) = (status = 'succeeded')),
    request     TEXT NOT NULL
);
CREATE INDEX jobs_ready ON jobs (device, priority DESC) WHERE status = 'queued' AND waiting_for = 0;
CREATE INDEX jobs_by_status ON jobs (status, kind);
CREATE INDEX jobs_by_label ON jobs (label, status, kind) WHERE label IS NOT NULL;

-- An upload, or a long list out of a job's request, which goes when that job does.
CREATE TABLE arrays (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT UNIQUE,
    job_id     INTEGER REFERENCES jobs ON DELETE CASCADE,
    is_table   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    report     TEXT NOT NULL                 -- how the file was read, as members of a JSON object
);
CREATE INDEX arrays_by_job ON arrays (job_id) WHERE job_id IS NOT NULL;

-- The contents of arrays and of jobs' outputs, as formats/column.h describes them. A column
-- outlives its array or job for as long as a row of job_inputs refers to it.
CREATE TABLE columns (
    id             INTEGER PRIMARY KEY,
    array_id       INTEGER REFERENCES arrays ON DELETE SET NULL,
    job_id         INTEGER REFERENCES jobs ON DELETE SET NULL,
    name           TEXT,
    dtype          TEXT NOT NULL,
    rows           INTEGER NOT NULL,
    width          INTEGER NOT NULL,
    sorted         INTEGER NOT NULL,
    missing        INTEGER NOT NULL,
    min_bits       INTEGER NOT NULL,
    max_bits       INTEGER NOT NULL,
    words          INTEGER NOT NULL,
    word_bytes     INTEGER NOT NULL,
    hex_digits     INTEGER NOT NULL,
    first_non_code INTEGER NOT NULL,
    file           INTEGER NOT NULL,         -- columns/<16 hex digits>.npy; 0 when `image` has it
    checksum       INTEGER NOT NULL,
    bytes          INTEGER NOT NULL,
    image          BLOB
);
CREATE INDEX columns_by_array ON columns (array_id) WHERE array_id IS NOT NULL;
CREATE INDEX columns_by_job ON columns (job_id) WHERE job_id IS NOT NULL;
CREATE INDEX columns_unowned ON columns (id) WHERE array_id IS NULL AND job_id IS NULL;
CREATE UNIQUE INDEX columns_by_file ON columns (file) WHERE file != 0;

-- The stored inputs of jobs that have not ended: a column, or an output still to come.
CREATE TABLE job_inputs (
    job_id        INTEGER NOT NULL REFERENCES jobs,
    field         TEXT NOT NULL,
    column_id     INTEGER REFERENCES columns,
    source_job    INTEGER,
    source_ref    TEXT,
    CHECK ((column_id IS NULL) != (source_job IS NULL)),
    PRIMARY KEY (job_id, field)
) WITHOUT ROWID;
CREATE INDEX job_inputs_by_column ON job_inputs (column_id) WHERE column_id IS NOT NULL;
CREATE INDEX job_inputs_by_source ON job_inputs (source_job) WHERE source_job IS NOT NULL;

-- The jobs that one POST made have consecutive ids.
CREATE TABLE idempotency_keys (
    key        TEXT PRIMARY KEY,
    body_hash  BLOB NOT NULL,
    first_job  INTEGER NOT NULL,
    job_count  INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;
