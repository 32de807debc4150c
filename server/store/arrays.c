#include "store/arrays.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "column/reference.h"
#include "store/internal.h"

#define SELECT_ARRAY "SELECT id, name, is_table, created_at, report FROM arrays "
#define SELECT_COLUMNS "SELECT " COLUMN_INFO_FIELDS ", id, name FROM columns "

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

static bool load_upload(struct db *db, sqlite3_stmt *row, struct array *array)
{
    if (!db_next(db, row))
        return false;
    *array = (struct array){
        .array_id = db_int_at(row, 0),
        .name = db_copy_at(db, row, 1),
        .is_table = db_int_at(row, 2),
        .created_at = db_int_at(row, 3),
        .report = db_copy_at(db, row, 4),
    };
    db_done(row);
    load_columns(
        db, db_query(db, SELECT_COLUMNS "WHERE array_id = ? ORDER BY id", db_int(array->array_id)),
        array);
    return true;
}

static bool load_outputs(struct db *db, int64_t job_id, struct array *array)
{
    sqlite3_stmt *row = db_query(
        db, "SELECT status != 'succeeded', finished_at FROM jobs WHERE id = ?", db_int(job_id));
    if (!db_next(db, row))
        return false;
    *array = (struct array){
        .job_id = job_id,
        .pending = db_int_at(row, 0),
        .is_table = true,
        .created_at = db_int_at(row, 1),
    };
    db_done(row);
    load_columns(db, db_query(db, SELECT_COLUMNS "WHERE job_id = ? ORDER BY id", db_int(job_id)),
                 array);
    return true;
}

static bool load(struct db *db, const char *ref, size_t length, struct array *array)
{
    int64_t id;
    if (reference_parse_id(ref, length, "job_", &id))
        return load_outputs(db, id, array);
    if (reference_parse_id(ref, length, "arr_", &id))
        return load_upload(db, db_query(db, SELECT_ARRAY "WHERE id = ?", db_int(id)), array);
    struct db_value name = {.type = SQLITE_TEXT, .data = ref, .length = (int64_t)length};
    return load_upload(db, db_query(db, SELECT_ARRAY "WHERE name = ?", name), array);
}

static bool refuse_with_columns(struct array *array, enum error_code code, const char *ref,
                                const char *complaint, struct error *error)
{
    struct bytes names = {0};
    for (size_t i = 0; i < array->count && names.length < 400; i++) {
        const char *name = array->columns[i].name;
        bytes_printf(&names, "%s%s", i ? ", " : "", name ? name : "1");
    }
    error_fill(error, code, "", "\"%.250s\" %s; its columns are: %s", ref, complaint,
               names.data ? names.data : "(none)");
    bytes_free(&names);
    arrays_free(array);
    return false;
}

static size_t find_column(const struct array *array, const char *name)
{
    size_t index = 0;
    while (index < array->count &&
           !(array->columns[index].name && strcmp(array->columns[index].name, name) == 0))
        index++;
    return index;
}

static bool choose_column(struct array *array, const char *choice)
{
    size_t index = find_column(array, choice);
    int64_t position;
    if (index == array->count && strncmp(choice, "# ", 2) == 0)
        index = find_column(array, choice + 2); /* as a commented header spelled it */
    if (index == array->count && reference_parse_id(choice, strlen(choice), "", &position))
        index = (size_t)position - 1;
    if (index >= array->count)
        return false;
    for (size_t i = 0; i < array->count; i++) {
        if (i != index)
            free(array->columns[i].name);
    }
    array->columns[0] = array->columns[index];
    array->count = 1;
    array->is_table = false;
    array->is_part = true;
    return true;
}

bool arrays_resolve(struct db *db, const char *ref, struct array *array, struct error *error)
{
    size_t length = strcspn(ref, ":");
    *array = (struct array){0};
    bool found = load(db, ref, length, array);
    if (!db_check(db, error)) {
        arrays_free(array);
        return false;
    }
    if (!found)
        return error_set(error, ERROR_UNKNOWN_ARRAY,
                         "there is no array or job \"%.*s\"; GET /arrays lists the arrays, and "
                         "`curl -T FILE URL/arrays/` uploads one",
                         (int)MIN(length, 250), ref);
    return !ref[length] || array->pending || choose_column(array, ref + length + 1) ||
           refuse_with_columns(array, ERROR_UNKNOWN_ARRAY, ref, "names no column", error);
}

bool arrays_resolve_input(struct db *db, const char *ref, struct array *array, struct error *error)
{
    return arrays_resolve(db, ref, array, error) &&
           (array->pending || array->count == 1 ||
            refuse_with_columns(array, ERROR_INVALID_REQUEST, ref,
                                "is a table, so name a column, as NAME:COLUMN", error));
}

bool arrays_previous(struct db *db, int64_t before, struct array *array)
{
    *array = (struct array){0};
    sqlite3_stmt *row = db_query(db, SELECT_ARRAY "WHERE id < ? ORDER BY id DESC", db_int(before));
    if (load_upload(db, row, array) && db_ok(db))
        return true;
    arrays_free(array);
    return false;
}

void arrays_free(struct array *array)
{
    for (size_t i = 0; i < array->count; i++)
        free(array->columns[i].name);
    free(array->columns);
    free(array->name);
    free(array->report);
    *array = (struct array){0};
}

bool arrays_open_column(struct db *db, const struct column_folder *folder,
                        const struct array_column *stored, struct column *column,
                        struct error *error)
{
    sqlite3_stmt *row = db_query(db, "SELECT image FROM columns WHERE id = ?", db_int(stored->id));
    if (!db_next(db, row))
        return db_check(db, error) && error_set(error, ERROR_INTERNAL, "a column has no row");
    const void *image = sqlite3_column_blob(row, 0);
    bool ok =
        column_open(column, &stored->info, folder, image, sqlite3_column_bytes(row, 0), error);
    db_done(row);
    return ok;
}

bool arrays_delete(struct db *db, const char *ref, struct error *error)
{
    struct array array;
    if (!arrays_resolve(db, ref, &array, error))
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
