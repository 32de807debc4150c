#include "store/arrays.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "column/reference.h"
#include "column/series.h"
#include "store/internal.h"
#include "store/listed.h"

#define SELECT_ARRAY "SELECT id, name, is_table, created_at FROM arrays "
#define SELECT_COLUMNS "SELECT " COLUMN_INFO_FIELDS ", id, name FROM columns "

/* A query on the columns of an upload or a job. `sql` is a macro that takes the owner's field. */
#define query_columns(db, array, sql, value)                                       \
    ((array)->job_id ? db_query(db, sql("job_id"), db_int((array)->job_id), value) \
                     : db_query(db, sql("array_id"), db_int((array)->array_id), value))
#define FIRST_COLUMNS(owner) SELECT_COLUMNS "WHERE " owner " = ?1 ORDER BY id LIMIT ?2"
#define COLUMN_BY_NAME(owner) \
    SELECT_COLUMNS "WHERE " owner " = ?1 AND name = ?2 ORDER BY id LIMIT 1"
#define COLUMN_BY_POSITION(owner)                                                            \
    SELECT_COLUMNS "WHERE " owner " = ?1 AND id = (SELECT min(id) FROM columns WHERE " owner \
                   " = ?1) + ?2 - 1"

enum {
    ALL_COLUMNS = -1,
    SHOWN_NAME_BYTES = 400
};

int64_t arrays_insert(struct db *db, const struct new_array *array)
{
    if (array->name)
        db_run(db, "UPDATE arrays SET name = NULL, former_name = name WHERE name = ?",
               db_text(array->name));
    db_run(db,
           "INSERT INTO arrays (name, job_id, is_table, created_at, report) VALUES (?, ?, ?, ?, ?)",
           db_text(array->name), db_id(array->job_id), db_int(array->is_table),
           db_int(clock_wall_us()), db_text(array->report ? array->report : ""));
    int64_t id = sqlite3_last_insert_rowid(db->handle);
    for (size_t i = 0; i < array->count; i++)
        columns_insert(db, id, 0, array->names ? array->names[i] : NULL, &array->columns[i].info,
                       array->columns[i].image);
    return id;
}

static void load_columns(struct db *db, sqlite3_stmt *rows, struct array *array)
{
    struct bytes columns = {0};
    while (db_next(db, rows)) {
        if (!bytes_reserve(&columns, sizeof(struct array_column))) {
            error_memory(&db->error);
            continue;
        }
        struct array_column column = {
            .info = columns_read_info(db, rows),
            .id = db_int_at(rows, COLUMN_INFO_FIELD_COUNT),
            .name = db_copy_at(db, rows, COLUMN_INFO_FIELD_COUNT + 1),
        };
        bytes_append(&columns, &column, sizeof column);
        array->count++;
    }
    array->columns = (struct array_column *)columns.data;
}

/* The next three fill in all but the columns. */
static bool load_upload(struct db *db, sqlite3_stmt *row, struct array *array)
{
    if (!db_next(db, row))
        return false;
    *array = (struct array){
        .array_id = db_int_at(row, 0),
        .name = db_copy_at(db, row, 1),
        .is_table = db_int_at(row, 2),
        .created_at = db_int_at(row, 3),
    };
    db_done(row);
    return true;
}

static bool load_job(struct db *db, int64_t job_id, struct array *array)
{
    sqlite3_stmt *row = db_query(
        db, "SELECT status != 'succeeded', finished_at, listed_bytes FROM jobs WHERE id = ?",
        db_int(job_id));
    if (!db_next(db, row))
        return false;
    *array = (struct array){
        .job_id = job_id,
        .pending = db_int_at(row, 0),
        .is_listed = db_int_at(row, 2),
        .is_table = true,
        .created_at = db_int_at(row, 1),
    };
    db_done(row);
    return true;
}

static bool load_owner(struct db *db, const char *ref, size_t length, struct array *array)
{
    int64_t id;
    if (reference_parse_id(ref, length, "job_", &id))
        return load_job(db, id, array);
    if (reference_parse_id(ref, length, "arr_", &id))
        return load_upload(db, db_query(db, SELECT_ARRAY "WHERE id = ?", db_int(id)), array);
    struct db_value name = {.type = SQLITE_TEXT, .data = ref, .length = (int64_t)length};
    return load_upload(db, db_query(db, SELECT_ARRAY "WHERE name = ?", name), array);
}

static void load_report(struct db *db, struct array *array)
{
    sqlite3_stmt *row = db_query(db, "SELECT report, former_name FROM arrays WHERE id = ?",
                                 db_int(array->array_id));
    while (db_next(db, row)) {
        array->report = db_copy_at(db, row, 0);
        array->former_name = db_copy_at(db, row, 1);
    }
}

static void free_column(struct array_column *column)
{
    free(column->name);
    free((char *)column->image);
}

static void load_all_columns(struct db *db, int most, struct array *array)
{
    if (array->is_listed)
        listed_load(db, array);
    else
        load_columns(db, query_columns(db, array, FIRST_COLUMNS, db_int(most)), array);
}

/* By its name, or without one by its position from 1. */
static bool load_one_column(struct db *db, const char *name, int64_t position, struct array *array)
{
    if (!array->is_listed) {
        load_columns(db,
                     name ? query_columns(db, array, COLUMN_BY_NAME, db_text(name))
                          : query_columns(db, array, COLUMN_BY_POSITION, db_int(position)),
                     array);
        return array->count > 0;
    }
    struct array all = {.job_id = array->job_id};
    listed_load(db, &all);
    for (size_t i = 0; i < all.count; i++) {
        if (db_ok(db) &&
            (name ? strcmp(all.columns[i].name, name) == 0 : (int64_t)i + 1 == position))
            all.columns[array->count++] = all.columns[i];
        else
            free_column(&all.columns[i]);
    }
    free(array->columns);
    array->columns = all.columns;
    return array->count > 0;
}

static bool load_chosen_column(struct db *db, const char *choice, struct array *array)
{
    int64_t position;
    array->is_table = false;
    array->is_part = true;
    if (load_one_column(db, choice, 0, array))
        return true;
    if (strncmp(choice, "# ", 2) == 0) /* as a commented header spelled it */
        return load_one_column(db, choice + 2, 0, array);
    return reference_parse_id(choice, strlen(choice), "", &position) &&
           load_one_column(db, NULL, position, array);
}

static bool refuse_with_columns(struct db *db, const struct array *array, enum error_code code,
                                const char *ref, const char *complaint, struct error *error)
{
    struct bytes names = {0};
    struct array all = {
        .array_id = array->array_id, .job_id = array->job_id, .is_listed = array->is_listed};
    load_all_columns(db, SHOWN_NAME_BYTES / 2, &all);
    for (size_t i = 0; i < all.count && names.length < SHOWN_NAME_BYTES; i++) {
        const char *name = all.columns[i].name;
        bytes_printf(&names, "%s%s", names.data ? ", " : "", name ? name : "1");
    }
    arrays_free(&all);
    error_fill(error, code, "", "\"%.250s\" %s; its columns are: %s", ref, complaint,
               names.data ? names.data : "(none)");
    bytes_free(&names);
    return false;
}

/* Unless the reference chooses a column, loads the first `most` or more. Always needs arrays_free.
 */
static bool load(struct db *db, const char *ref, int most, struct array *array, struct error *error)
{
    size_t length = strcspn(ref, ":");
    *array = (struct array){0};
    if (!load_owner(db, ref, length, array))
        return error_set(error, ERROR_UNKNOWN_ARRAY,
                         "there is no array or job \"%.*s\"; GET /arrays lists the arrays, and "
                         "`curl -T FILE URL/arrays/` uploads one",
                         (int)MIN(length, 250), ref);
    if (array->pending)
        return true;
    if (!ref[length]) {
        load_all_columns(db, most, array);
        return true;
    }
    if (!load_chosen_column(db, ref + length + 1, array))
        return refuse_with_columns(db, array, ERROR_UNKNOWN_ARRAY, ref, "names no column", error);
    return true;
}

/* The database's own failure is the better explanation. */
static bool conclude(struct db *db, bool ok, struct array *array, struct error *error)
{
    if (db_check(db, error) && ok)
        return true;
    arrays_free(array);
    return false;
}

bool arrays_resolve(struct db *db, const char *ref, struct array *array, struct error *error)
{
    bool ok = load(db, ref, ALL_COLUMNS, array, error);
    if (ok)
        load_report(db, array);
    return conclude(db, ok, array, error);
}

bool arrays_resolve_input(struct db *db, const char *ref, struct array *array, struct error *error)
{
    bool ok = load(db, ref, 2, array, error);
    if (ok && !array->pending && array->count != 1)
        ok = refuse_with_columns(db, array, ERROR_INVALID_REQUEST, ref,
                                 "is a table, so name a column, as NAME:COLUMN", error);
    return conclude(db, ok, array, error);
}

void arrays_free(struct array *array)
{
    for (size_t i = 0; i < array->count; i++)
        free_column(&array->columns[i]);
    free(array->columns);
    free(array->name);
    free(array->former_name);
    free(array->report);
    *array = (struct array){0};
}

void arrays_give_rows(struct db *db, int64_t job_id)
{
    struct array array = {.job_id = job_id};
    listed_load(db, &array);
    for (size_t i = 0; i < array.count && db_ok(db); i++) {
        const struct array_column *column = &array.columns[i];
        columns_insert(db, 0, job_id, column->name, &column->info, column->image);
    }
    if (array.count > 0)
        db_run(db, "UPDATE jobs SET listed_bytes = NULL WHERE id = ?", db_int(job_id));
    arrays_free(&array);
}

uint64_t arrays_open_cost(struct db *db, const struct array_column *stored)
{
    if (!stored->info.series)
        return COLUMN_SMALL_BYTES;
    /* Joining copies the words, with a start and a new code for each. */
    return db_integer(db,
                      "SELECT sum(? + word_bytes + 12 * words) FROM columns"
                      " WHERE series = ? AND first_row >= 0 AND first_row < ?",
                      db_int(COLUMN_SMALL_BYTES), db_int(stored->info.series),
                      db_int(stored->info.rows));
}

static bool open_prefix(struct db *db, struct column_folder *folder,
                        const struct array_column *stored, struct column *column,
                        struct error *error)
{
    struct bytes opened = {0};
    bool ok = columns_open_segments(db, folder, stored->id, &stored->info, 0, &opened, error);
    struct column *segments = (struct column *)opened.data;
    size_t count = opened.length / sizeof *segments;
    if (ok)
        return series_join(column, &stored->info, segments, count, WORDS_NOW, folder, error);
    series_close_segments(segments, count);
    return false;
}

bool arrays_open_column(struct db *db, struct column_folder *folder,
                        const struct array_column *stored, struct column *column,
                        struct error *error)
{
    if (stored->info.series)
        return open_prefix(db, folder, stored, column, error);
    if (stored->image)
        return column_open(column, &stored->info, folder, stored->image,
                           column_image_bytes(&stored->info), error);
    sqlite3_stmt *row = db_query(db, "SELECT image FROM columns WHERE id = ?", db_int(stored->id));
    if (!db_next(db, row)) {
        if (db_check(db, error))
            error_fill(error, ERROR_INTERNAL, "", "a column has no row");
        return false;
    }
    const void *image = sqlite3_column_blob(row, 0);
    bool ok =
        column_open(column, &stored->info, folder, image, sqlite3_column_bytes(row, 0), error);
    db_done(row);
    return ok;
}

bool arrays_delete(struct db *db, const char *ref, struct error *error)
{
    struct array array;
    if (!conclude(db, load(db, ref, 0, &array, error), &array, error))
        return false;
    int64_t array_id = array.array_id, job_id = array.job_id;
    bool is_part = array.is_part;
    arrays_free(&array);
    if (job_id)
        return error_set(error, ERROR_CONFLICT, "outputs go with their job: DELETE /jobs/%" PRId64,
                         job_id);
    if (is_part)
        return error_set(error, ERROR_CONFLICT,
                         "columns go with their table: DELETE /arrays/arr_%" PRId64, array_id);
    db_run(db, "DELETE FROM arrays WHERE id = ?", db_int(array_id));
    db->dropped_references = true;
    return true;
}
