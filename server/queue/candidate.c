/*
 * A long list is stored as an array, whose id takes its place in the request. Until that id is
 * known, the request's text has LIST_MARK there, and then the index of the input.
 */
#include "queue/candidate.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/arrays.h"

#define LIST_MARK '\xFF' /* no part of any UTF-8 */

enum {
    MAX_INLINE_ELEMENTS = 1000,
    SHORT_PATH_BYTES = 256,
    PATH_BYTES_PER_ARRAY = 32, /* beyond those */
    ID_SIZE = sizeof "arr_9223372036854775807"
};

/* An input that the store is to hold for the job. */
struct held_input {
    char *path;
    char *ref; /* NULL for a long list */
    bool is_whole_table;
    struct column list;
};

static bool is_long_list(const struct input *input)
{
    return input->origin == INPUT_LISTED &&
           (input->info.file || column_elements(&input->info) > MAX_INLINE_ELEMENTS);
}

static bool is_reference(const struct input *input)
{
    return input->reference && input->origin != INPUT_STEP;
}

static bool mark_node(cJSON *node, size_t index, struct error *error)
{
    char *mark;
    if (asprintf(&mark, "%c%zu", LIST_MARK, index) < 0)
        return error_memory(error);
    cJSON_Delete(node->child);
    cJSON_free(node->valuestring);
    node->child = NULL;
    node->type = cJSON_Raw | (node->type & cJSON_StringIsConst);
    node->valuestring = mark;
    return true;
}

static bool hold_input(struct candidate *candidate, struct input *input, struct error *error)
{
    size_t index = candidate->input_count++;
    struct held_input *held = &candidate->inputs[index];
    held->path = strdup(input->path);
    if (!held->path)
        return error_memory(error);
    size_t excess = MAX(strlen(held->path), SHORT_PATH_BYTES) - SHORT_PATH_BYTES;
    candidate->weight += 1 + excess / PATH_BYTES_PER_ARRAY;
    if (is_reference(input)) {
        candidate->names_arrays = true;
        held->is_whole_table = input->is_whole_table;
        held->ref = strdup(input->reference);
        return held->ref || error_memory(error);
    }
    candidate->has_long_lists = true;
    held->list = input->column;
    input->column = (struct column){0};
    return mark_node(input->node, index, error);
}

static bool hold_inputs(struct candidate *candidate, struct job *job, struct error *error)
{
    size_t count = 0;
    for (const struct input *input = job->first_input; input; input = input->next)
        count += is_long_list(input) || is_reference(input);
    if (count == 0)
        return true;
    candidate->inputs = calloc(count, sizeof *candidate->inputs);
    if (!candidate->inputs)
        return error_memory(error);
    for (struct input *input = job->first_input; input; input = input->next) {
        if ((is_long_list(input) || is_reference(input)) && !hold_input(candidate, input, error))
            return false;
    }
    return true;
}

bool candidate_make(struct candidate *candidate, const struct new_job *row, struct job *job,
                    struct error *error)
{
    if (!hold_inputs(candidate, job, error))
        return false;
    struct bytes request = {0};
    json_put_node(&request, job->request);
    candidate->row = *row;
    candidate->row.request = request.data;
    candidate->row.device = strdup(row->device);
    candidate->row.label = row->label ? strdup(row->label) : NULL;
    if (!candidate->row.device || (row->label && !candidate->row.label))
        return error_memory(error);
    return bytes_check(&request, error);
}

static bool add_input(const struct held_input *input, struct db *db, int64_t job_id,
                      char list_id[ID_SIZE], struct error *error)
{
    if (input->is_whole_table)
        return jobs_add_table(db, job_id, input->path, input->ref, error);
    if (input->ref)
        return jobs_add_input(db, job_id, input->path, input->ref, error);
    struct new_array array = {.job_id = job_id, .count = 1, .columns = &input->list};
    snprintf(list_id, ID_SIZE, "arr_%" PRId64, arrays_insert(db, &array));
    return jobs_add_input(db, job_id, input->path, list_id, error);
}

static bool name_lists(const char *marked, char (*list_ids)[ID_SIZE], struct db *db, int64_t job_id,
                       struct error *error)
{
    struct bytes request = {0};
    for (char *mark; (mark = strchr(marked, LIST_MARK)); marked = mark) {
        bytes_append(&request, marked, (size_t)(mark - marked));
        json_put_string(&request, list_ids[strtoul(mark + 1, &mark, 10)]);
    }
    bytes_puts(&request, marked);
    bool ok = bytes_check(&request, error);
    if (ok)
        jobs_set_request(db, job_id, request.data);
    bytes_free(&request);
    return ok;
}

bool candidate_insert(const struct candidate *candidate, struct db *db, int64_t *id,
                      struct error *error)
{
    *id = jobs_insert(db, &candidate->row);
    if (candidate->input_count == 0)
        return true;
    char(*list_ids)[ID_SIZE] = calloc(candidate->input_count, sizeof *list_ids);
    if (!list_ids)
        return error_memory(error);
    bool ok = true;
    for (size_t i = 0; ok && i < candidate->input_count; i++)
        ok = add_input(&candidate->inputs[i], db, *id, list_ids[i], error);
    if (ok && candidate->has_long_lists)
        ok = name_lists(candidate->row.request, list_ids, db, *id, error);
    free(list_ids);
    return ok;
}

void candidate_remove_files(const struct candidate *candidate, const struct column_folder *folder)
{
    for (size_t i = 0; i < candidate->input_count; i++)
        column_remove_file(folder, candidate->inputs[i].list.info.file);
}

void candidate_free(struct candidate *candidate)
{
    for (size_t i = 0; i < candidate->input_count; i++) {
        free(candidate->inputs[i].path);
        free(candidate->inputs[i].ref);
        column_close(&candidate->inputs[i].list);
    }
    free(candidate->inputs);
    free((char *)candidate->row.request);
    free((char *)candidate->row.device);
    free((char *)candidate->row.label);
}
