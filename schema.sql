-- The record of a data folder. This is format 1; docs/format.md has the later ones.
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

-- The contents of arrays and of jobs' outputs, as docs/format.md describes them. A column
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

-- Views for people who query the record themselves. Times are UTC text, and durations milliseconds.

CREATE VIEW job_history AS
SELECT id, kind, status, label, priority, attempts, device_name AS device, algorithm, batch_size,
       strftime('%Y-%m-%d %H:%M:%f', created_at / 1e6, 'unixepoch') AS created,
       strftime('%Y-%m-%d %H:%M:%f', finished_at / 1e6, 'unixepoch') AS finished,
       (coalesce(started_at, finished_at) - created_at) / 1e3 AS queue_ms,
       compute_ms,
       (finished_at - created_at) / 1e3 AS total_ms,
       request, result
FROM jobs;

-- Succeeded jobs. `size` is the rows of the longest input; bingo has none, and counts its cards.
CREATE VIEW job_timings AS
SELECT id, kind, label, device_name AS device, algorithm, batch_size,
       CASE kind WHEN 'bingo' THEN coalesce(json_extract(request, '$.cards'), 1048576) *
                                   coalesce(json_extract(request, '$.games'), 1)
                 ELSE input_rows END AS size,
       build_ms, upload_ms, compute_ms, download_ms,
       (finished_at - created_at) / 1e3 AS total_ms
FROM jobs WHERE status = 'succeeded';

CREATE VIEW job_failures AS
SELECT id, kind, label, attempts, device_name AS device,
       strftime('%Y-%m-%d %H:%M:%f', finished_at / 1e6, 'unixepoch') AS finished,
       json_extract(error, '$.code') AS code,
       json_extract(error, '$.field') AS field,
       json_extract(error, '$.message') AS message
FROM jobs WHERE status = 'failed';

-- A batch's compute time stands in each of its jobs, so `device_ms` divides it among them.
CREATE VIEW daily_usage AS
SELECT date(finished_at / 1000000, 'unixepoch') AS day, kind, device_name AS device,
       count(*) AS jobs,
       sum(status = 'failed') AS failed,
       total(compute_ms * coalesce(json_extract(runs_ms, '$.count'), 1) / batch_size) AS device_ms
FROM jobs WHERE finished_at IS NOT NULL
GROUP BY 1, 2, 3;

-- One row for each upload and each job with array outputs, under the id that the API takes.
CREATE VIEW stored_arrays AS
SELECT coalesce('arr_' || array_id, 'job_' || columns.job_id) AS id, arrays.name,
       count(*) AS columns, max(rows) AS rows, sum(bytes) AS bytes
FROM columns LEFT JOIN arrays ON arrays.id = array_id
WHERE array_id IS NOT NULL OR columns.job_id IS NOT NULL
GROUP BY array_id, columns.job_id;
