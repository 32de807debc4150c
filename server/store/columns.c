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
           " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           db_id(array_id), db_id(job_id), db_text(name), db_text(dtype_name(info->dtype)),
           db_int(info->rows), db_int(info->width), db_int(info->missing), db_int(info->words),
           db_int(info->word_bytes), db_int(info->file), db_int(info->checksum),
           db_int(info->sorted), db_int(info->min.i), db_int(info->max.i),
           db_int(info->spelling.shortest), db_int(info->spelling.longest),
           db_int(info->spelling.alphabet[0]), db_int(info->spelling.alphabet[1]),
           db_id(info->keeps_blanks), db_id(info->time_digits),
           db_text(info->time_zone[0] ? info->time_zone : NULL), db_int(bytes),
           db_blob(info->file ? NULL : image, bytes));
    return sqlite3_last_insert_rowid(db->handle);
}

void columns_collect(struct db *db)
{
    if (!db->dropped_references)
        return;
    db->dropped_references = false;
    sqlite3_stmt *rows = db_query(
        db,
        "DELETE FROM columns INDEXED BY columns_unowned WHERE array_id IS NULL AND job_id IS NULL"
        " AND NOT EXISTS (SELECT 1 FROM job_inputs WHERE column_id = columns.id) RETURNING file");
    while (db_next(db, rows)) {
        uint64_t file = db_int_at(rows, 0);
        if (file)
            bytes_append(&db->doomed_files, &file, sizeof file);
    }
}
