-- From format 1 to format 2. docs/format.md says what each part means, and which are in use.
-- No table is rebuilt: only the rows that gain a value are written.

-- The optional parts that this folder uses. A program refuses a folder with one that it lacks.
CREATE TABLE features (
    name TEXT PRIMARY KEY
) WITHOUT ROWID;

ALTER TABLE jobs ADD COLUMN steps TEXT;              -- JSON, for a pipeline
ALTER TABLE jobs ADD COLUMN size INTEGER;            -- of its work, where that is not input_rows
ALTER TABLE jobs ADD COLUMN inputs TEXT;             -- JSON: the id that each name stood for
ALTER TABLE jobs ADD COLUMN listed_bytes INTEGER;    -- of outputs that only `result` holds

-- A job's company is now 0 if it needs all of a device's memory, 1 if it is long, 2 if it is short,
-- and 3 or 4 if it may also join a batch, of long look-ups or of others. Each has a line of its
-- own, so short jobs are found at once.
DROP INDEX jobs_ready;
UPDATE jobs SET company = 4 WHERE status IN ('queued', 'running') AND company = 2;
CREATE INDEX jobs_ready ON jobs (device, company, priority DESC)
    WHERE status = 'queued' AND waiting_for = 0;

ALTER TABLE arrays ADD COLUMN former_name TEXT;      -- the name that a later array took from it
ALTER TABLE arrays ADD COLUMN appended_to INTEGER;   -- the array whose rows it begins with

-- Bounds on the spelling of a text column's words. Format 1 knew only whether all were hex digits
-- of one length: then the first of these two was -1, and the second that length.
ALTER TABLE columns RENAME COLUMN first_non_code TO shortest_word;
ALTER TABLE columns RENAME COLUMN hex_digits TO longest_word;
ALTER TABLE columns ADD COLUMN alphabet_low INTEGER NOT NULL DEFAULT 0;
ALTER TABLE columns ADD COLUMN alphabet_high INTEGER NOT NULL DEFAULT 0;
UPDATE columns SET
    shortest_word = iif(shortest_word = -1, longest_word, 0),
    longest_word = iif(shortest_word = -1, longest_word, word_bytes),
    alphabet_low = iif(words = 0, 0, iif(shortest_word = -1, 0x03FF000000000000, -1)),
    alphabet_high = iif(words = 0, 0, iif(shortest_word = -1, 0x0000007E0000007E, -1))
WHERE dtype = 'text';

ALTER TABLE columns ADD COLUMN keeps_blanks INTEGER; -- text: 1 if "" is a value like any other
ALTER TABLE columns ADD COLUMN time_digits INTEGER;  -- timestamp: decimals of a second
ALTER TABLE columns ADD COLUMN time_zone TEXT;       -- timestamp: NULL for a clock with no zone

-- With both, the row is a segment of a series. With only the first, it is that series' first rows.
ALTER TABLE columns ADD COLUMN series INTEGER;
ALTER TABLE columns ADD COLUMN first_row INTEGER;

CREATE INDEX columns_by_series ON columns (series, first_row, rows) WHERE series IS NOT NULL;
DROP INDEX columns_unowned;
CREATE INDEX columns_unowned ON columns (id)
    WHERE array_id IS NULL AND job_id IS NULL AND first_row IS NULL;

CREATE INDEX columns_by_name ON columns (array_id, name) WHERE array_id IS NOT NULL;
CREATE INDEX columns_by_output ON columns (job_id, name) WHERE job_id IS NOT NULL;

-- For an append, in place of the jobs.
ALTER TABLE idempotency_keys ADD COLUMN array_id INTEGER;

-- Uploads that were made for one job. The row outlasts its upload, to say what the job read.
CREATE TABLE attachments (
    array_id INTEGER PRIMARY KEY,
    job_id   INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    file     TEXT,                                   -- what its sender called it
    kept     INTEGER REFERENCES arrays ON DELETE SET NULL,
    bytes    INTEGER NOT NULL
);
CREATE INDEX attachments_by_job ON attachments (job_id);
CREATE INDEX attachments_kept ON attachments (kept, bytes) WHERE kept IS NOT NULL;

-- Sums over the jobs that ended in each minute, or long ago in each hour. They outlast the jobs.
CREATE TABLE history (
    seconds          INTEGER NOT NULL,               -- 60 or 3600
    start            INTEGER NOT NULL,
    kind             TEXT NOT NULL,
    device_name      TEXT NOT NULL,                  -- '' for jobs that never started
    succeeded        INTEGER NOT NULL,
    failed           INTEGER NOT NULL,
    cancelled        INTEGER NOT NULL,
    queue_ms         REAL NOT NULL,
    longest_queue_ms REAL NOT NULL,
    device_ms        REAL NOT NULL,                  -- as in daily_usage
    PRIMARY KEY (seconds, start, kind, device_name)
) WITHOUT ROWID;
INSERT INTO history
SELECT 60, finished_at / 60000000 * 60000000, kind, coalesce(device_name, ''),
       sum(status = 'succeeded'), sum(status = 'failed'), sum(status = 'cancelled'),
       total(coalesce(started_at, finished_at) - created_at) / 1e3,
       max(coalesce(started_at, finished_at) - created_at) / 1e3,
       total(compute_ms * coalesce(json_extract(runs_ms, '$.count'), 1) / batch_size)
FROM jobs WHERE finished_at IS NOT NULL
GROUP BY 2, 3, 4;

DROP VIEW job_timings;
CREATE VIEW job_timings AS
SELECT id, kind, label, device_name AS device, algorithm, batch_size,
       coalesce(size, input_rows) AS size,
       build_ms, upload_ms, compute_ms, download_ms,
       (finished_at - created_at) / 1e3 AS total_ms
FROM jobs WHERE status = 'succeeded';

DROP VIEW stored_arrays;
CREATE VIEW stored_arrays AS
SELECT coalesce('arr_' || array_id, 'job_' || columns.job_id) AS id, arrays.name,
       count(*) AS columns, max(rows) AS rows, sum(bytes) AS bytes
FROM columns LEFT JOIN arrays ON arrays.id = array_id
WHERE array_id IS NOT NULL OR columns.job_id IS NOT NULL
GROUP BY array_id, columns.job_id
UNION ALL
SELECT 'job_' || jobs.id, NULL, count(*), max(json_extract(value, '$.shape[0]')), listed_bytes
FROM jobs, json_each(result)
WHERE listed_bytes IS NOT NULL AND type = 'object' AND json_type(value, '$.dtype') IS NOT NULL
GROUP BY jobs.id;

-- Format 1's view worked this out from the request. It comes last, as a long log slows every read.
UPDATE jobs INDEXED BY jobs_by_status
SET size = coalesce(json_extract(request, '$.cards'), 1048576) *
           coalesce(json_extract(request, '$.games'), 1)
WHERE status = 'succeeded' AND kind = 'bingo';
