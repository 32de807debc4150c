/* Rows of the columns table. */
#include <stdio.h>

#include "store/internal.h"

struct column_info columns_read_layout(struct db *db, sqlite3_stmt *row)
{
    struct column_info info = {
        .rows = db_int_at(row, 1),
        .width = db_int_at(row, 2),
        .missing = db_int_at(row, 3),
        .words = db_int_at(row, 4),
        .word_bytes = db_int_at(row, 5),
        .file = db_int_at(row, 6),
        .checksum = db_int_at(row, 7),
    };
    const char *dtype = db_text_at(row, 0);
    if (!dtype || !dtype_parse(dtype, &info.dtype))
        error_fill(&db->error, ERROR_DAMAGED_ARRAY, "", "a stored column has an unknown dtype");
    return info;
}

struct column_info columns_read_info(struct db *db, sqlite3_stmt *row)
{
    struct column_info info = columns_read_layout(db, row);
    info.sorted = db_int_at(row, 8);
    info.min.i = db_int_at(row, 9);
    info.max.i = db_int_at(row, 10);
    if (info.dtype == DTYPE_TEXT)
        info.spelling = (struct spelling){.shortest = db_int_at(row, 11),
                                          .longest = db_int_at(row, 12),
                                          .alphabet = {db_int_at(row, 13), db_int_at(row, 14)}};
    info.keeps_blanks = db_int_at(row, 15);
    info.time_digits = (uint8_t)db_int_at(row, 16);
    const char *zone = db_text_at(row, 17);
    if (zone)
        snprintf(info.time_zone, sizeof info.time_zone, "%s", zone);
    if (sqlite3_column_type(row, 19) == SQLITE_NULL)
        info.series = db_int_at(row, 18);
    return info;
}

int64_t columns_insert(struct db *db, int64_t array_id, int64_t job_id, const char *name,
                       const struct column_info *info, const void *image)
{
    uint64_t bytes = column_image_bytes(info);
    if (column_has_validity(info) || info->keeps_blanks)
        schema_use_feature(db, "missing");
    if (info->dtype > DTYPE_TEXT)
        schema_use_feature(db, "types");
    db_run(db,
           "INSERT INTO columns (array_id, job_id, name, " COLUMN_INFO_FIELDS ", bytes, image)"
           " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           db_id(array_id), db_id(job_id), db_text(name), db_text(dtype_name(info->dtype)),
           db_int(info->rows), db_int(info->width), db_int(info->missing), db_int(info->words),
           db_int(info->word_bytes), db_int(info->file), db_int(info->checksum),
           db_int(info->sorted), db_int(info->min.i), db_int(info->max.i),
           db_int(info->spelling.shortest), db_int(info->spelling.longest),
           db_int(info->spelling.alphabet[0]), db_int(info->spelling.alphabet[1]),
           db_id(info->keeps_blanks), db_id(info->time_digits),
           db_text(info->time_zone[0] ? info->time_zone : NULL), db_id(info->series), db_id(0),
           db_int(bytes), db_blob(info->file || info->series ? NULL : image, bytes));
    return sqlite3_last_insert_rowid(db->handle);
}

sqlite3_stmt *columns_query_segments(struct db *db, const struct column_info *prefix, uint64_t from)
{
    return db_query(db,
                    "SELECT " COLUMN_INFO_FIELDS ", image FROM columns"
                    " WHERE series = ? AND first_row >= ? AND first_row < ? ORDER BY first_row",
                    db_int(prefix->series), db_int(from), db_int(prefix->rows));
}

bool columns_open_segments(struct db *db, const struct column_folder *folder, int64_t id,
                           const struct column_info *info, uint64_t from, struct bytes *segments,
                           struct error *error)
{
    sqlite3_stmt *rows =
        info->series
            ? columns_query_segments(db, info, from)
            : db_query(db, "SELECT " COLUMN_INFO_FIELDS ", image FROM columns WHERE id = ?",
                       db_int(id));
    bool ok = true;
    while (ok && db_next(db, rows)) {
        struct column_info own = columns_read_info(db, rows);
        struct column segment;
        const void *image = sqlite3_column_blob(rows, COLUMN_INFO_FIELD_COUNT);
        size_t length = sqlite3_column_bytes(rows, COLUMN_INFO_FIELD_COUNT);
        if (!bytes_reserve(segments, sizeof segment))
            ok = error_memory(error);
        else
            ok = column_open(&segment, &own, folder, image, length, error);
        if (ok) {
            column_drop_descriptor(&segment);
            bytes_append(segments, &segment, sizeof segment);
        }
    }
    db_done(rows);
    return db_check(db, error) && ok;
}

static void doom_file(struct db *db, uint64_t file)
{
    if (file)
        bytes_append(&db->doomed_files, &file, sizeof file);
}

/* A segment goes once no prefix reaches into it. */
static void collect_segments(struct db *db, uint64_t series)
{
    sqlite3_stmt *rows = db_query(db,
                                  "DELETE FROM columns WHERE series = ?1 AND first_row >= coalesce("
                                  "(SELECT max(rows) FROM columns WHERE series = ?1 AND first_row "
                                  "IS NULL), 0) RETURNING file",
                                  db_int(series));
    while (db_next(db, rows))
        doom_file(db, db_int_at(rows, 0));
}

void columns_collect(struct db *db)
{
    if (!db->dropped_references)
        return;
    db->dropped_references = false;
    sqlite3_stmt *rows = db_query(
        db,
        "DELETE FROM columns INDEXED BY columns_unowned WHERE array_id IS NULL AND job_id IS NULL"
        " AND first_row IS NULL AND NOT EXISTS (SELECT 1 FROM job_inputs WHERE column_id = "
        "columns.id)"
        " RETURNING file, series");
    /* All are deleted before the first is returned. */
    while (db_next(db, rows)) {
        doom_file(db, db_int_at(rows, 0));
        if (db_int_at(rows, 1))
            collect_segments(db, db_int_at(rows, 1));
    }
}
