/* Stored arrays and tables, and the references that name them. */
#pragma once

#include "store/store.h"

struct array_column {
    int64_t id;
    char *name; /* may be NULL in an array */
    struct column_info info;
    const char *image; /* only of an output that has no row, and so no id: see listed.h */
};

/* What a reference stands for: an upload or a job's outputs, whole or one column of them. */
struct array {
    int64_t array_id, job_id; /* one of them is 0 */
    bool pending;             /* the job has not succeeded, so there are no columns */
    bool is_listed;           /* the job's result alone holds them */
    bool is_table;
    bool is_part; /* the reference chose a column */
    char *name, *former_name, *report;
    int64_t created_at;
    size_t count;
    struct array_column *columns;
};

struct new_array {
    const char *name; /* taken from the array that has it, if any */
    int64_t job_id;   /* the job that it goes with, or 0 */
    bool is_table;
    const char *report;
    size_t count;
    const struct column *columns;
    char *const *names; /* may be NULL */
};

int64_t arrays_insert(struct db *db, const struct new_array *array);

/* Fails with ERROR_UNKNOWN_ARRAY. On success the array needs arrays_free. */
bool arrays_resolve(struct db *db, const char *ref, struct array *array, struct error *error);
/*
 * The same, for a job's input, which must be one column or a pending output. It leaves out the
 * report, and costs no more for a wide table than for a narrow one.
 */
bool arrays_resolve_input(struct db *db, const char *ref, struct array *array, struct error *error);
void arrays_free(struct array *array);
/* Gives a job's outputs rows of their own, if its result alone holds them. */
void arrays_give_rows(struct db *db, int64_t job_id);

bool arrays_open_column(struct db *db, struct column_folder *folder,
                        const struct array_column *stored, struct column *column,
                        struct error *error);
bool arrays_delete(struct db *db, const char *ref, struct error *error);
/* About how many bytes an open column holds. A mapping counts as much as a small column's copy. */
uint64_t arrays_open_cost(struct db *db, const struct array_column *stored);
