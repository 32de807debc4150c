#include "queue/submit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "engine/steps.h"
#include "queue/candidate.h"
#include "store/arrays.h"
#include "store/ready.h"

#define MAX_JOB_NODES 100000 /* about 15 MB of them */

enum {
    ARRAYS_PER_JOB = 2 * JOB_MAX_COLUMNS + 1, /* as in the widest reduce_by_key */
    FEWEST_JOBS = 32, /* allowed for, so that a pipeline of such jobs fits */
    WIDEST_POSTS = 8, /* that may be under way at once */
    TURN_MS = 20
};

/* The stored arrays, while a submission is checked. */
struct catalogue {
    struct input_opener opener;
    struct table_lister lister;
    struct store *store;
    struct db *db; /* opened only when it is needed, which for small inline jobs is never */
};

static bool open_stored(struct input_opener *opener, struct input *input, struct error *error)
{
    struct catalogue *catalogue = CONTAINER_OF(opener, struct catalogue, opener);
    struct array array;
    if (!arrays_resolve_input(catalogue->db, input->reference, &array, error))
        return false;
    bool ok = arrays_open_column(catalogue->db, store_folder(catalogue->store), array.columns,
                                 &input->column, error);
    if (ok)
        column_drop_descriptor(&input->column); /* a pipeline may look into hundreds */
    arrays_free(&array);
    return ok;
}

static bool begin_reading(struct catalogue *catalogue, struct error *error)
{
    if (!catalogue->db)
        catalogue->db = store_begin_read(catalogue->store, error);
    return catalogue->db != NULL;
}

static bool list_table(struct table_lister *lister, const struct input *table,
                       struct table_listing *listing, struct error *error)
{
    struct catalogue *catalogue = CONTAINER_OF(lister, struct catalogue, lister);
    return begin_reading(catalogue, error) &&
           jobs_list_table(catalogue->db, table->reference, listing, error);
}

static bool look_up(struct catalogue *catalogue, struct input *input, struct error *error)
{
    struct array array;
    if (!begin_reading(catalogue, error))
        return false;
    if (!arrays_resolve_input(catalogue->db, input->reference, &array, error))
        return error_blame(error, input->field);
    if (!array.pending)
        input_bind(input, &array.columns[0].info, &catalogue->opener);
    arrays_free(&array);
    return true;
}

static bool look_up_inputs(struct catalogue *catalogue, const struct job *job, struct job *step,
                           struct error *error)
{
    for (struct input *input = step->inputs; input < step->inputs + step->input_count; input++) {
        if (input->origin == INPUT_PENDING && !look_up(catalogue, input, error))
            return steps_explain_unknown(job, step, input, error);
    }
    return true;
}

/* What waits for another job's output is planned once that has come. */
static bool plan(struct catalogue *catalogue, struct job *job, struct error *error)
{
    for (struct job *step = job->steps; step < job->steps + job->step_count; step++) {
        if (!look_up_inputs(catalogue, job, step, error))
            return job_blame_step(step, error);
    }
    return steps_foresee(job, error);
}

static bool describe(struct queue *queue, const struct job *job, struct new_job *row,
                     struct error *error)
{
    const char *device = job_text(job, "device");
    bool anywhere = strcmp(device, "auto") == 0 || strcmp(device, "all") == 0;
    bool may_join = queue->fleet && (strcmp(device, "gpu") == 0 || strcmp(device, "cpu") == 0);
    if (!anywhere && !may_join && !scheduler_knows_device(queue->scheduler, device))
        return error_invalid(error, "device", "no device matches \"%s\"; GET /devices lists them",
                             device);
    union scalar timeout = {0};
    if (job_has(job, "timeout_s") &&
        !(number_convert(job_number(job, "timeout_s"), DTYPE_FLOAT64, &timeout) && timeout.f > 0 &&
          isfinite(timeout.f)))
        return error_invalid(error, "timeout_s", "timeout_s must be a number of seconds above 0");
    *row = (struct new_job){
        .kind = job->kind,
        .label = job_text(job, "label"),
        .device = anywhere ? "" : device,
        .priority = job_integer(job, "priority"),
        .company = ready_company(job),
        .split_ms = job_split_ms(job),
        .timeout_s = timeout.f,
    };
    return true;
}

static bool blame_position(const struct submission *submission, size_t index, struct error *error)
{
    return submission->is_list && error_wrap(error, "job %zu of the list, counting from 0", index);
}

static bool check_job(struct queue *queue, struct catalogue *catalogue, const cJSON *request,
                      struct candidate *candidate, struct error *error)
{
    struct column_folder *folder = store_folder(queue->store);
    struct job job;
    struct new_job row;
    bool ok = job_parse(&job, kind_of_request, &catalogue->lister, request, folder, error);
    if (ok)
        ok = plan(catalogue, &job, error);
    if (ok)
        ok = describe(queue, &job, &row, error);
    if (ok)
        ok = candidate_make(candidate, &row, &job, error);
    for (const struct input *input = job.first_input; input; input = input->next) {
        if (input->origin == INPUT_LISTED) /* unless the candidate has taken it */
            column_remove_file(folder, input->column.info.file);
    }
    job_free(&job);
    return ok;
}

/* A few bytes can name a whole table, and each array costs memory and the writer's time. */
static bool count_arrays(struct submission *submission, uint64_t count, struct error *error)
{
    struct queue *queue = submission->queue;
    uint64_t jobs = MAX(queue->options.max_list, FEWEST_JOBS);
    uint64_t in_all = atomic_fetch_add(&queue->unstored_arrays, count) + count;
    submission->arrays += count;
    if (divide_up(submission->arrays, ARRAYS_PER_JOB) > jobs)
        return error_set(error, ERROR_TOO_LARGE,
                         "the jobs of one POST may read %" PRIu64
                         " arrays in all (%d times --max-list), a long name counting as several; "
                         "post the rest separately",
                         jobs * ARRAYS_PER_JOB, ARRAYS_PER_JOB);
    if (submission->arrays > ARRAYS_PER_JOB && in_all / ARRAYS_PER_JOB / WIDEST_POSTS > jobs)
        return error_set(error, ERROR_OVERLOADED,
                         "the POSTs under way read too many arrays (--max-list); try again");
    return true;
}

/* Only one job at a time is a tree, and the body goes as soon as the last has become one. */
static bool check_next(struct submission *submission, struct catalogue *catalogue,
                       struct error *error)
{
    size_t index = submission->checked++;
    struct candidate *candidate = &submission->candidates[index];
    cJSON *request = json_items_next(&submission->items, MAX_JOB_NODES, error);
    if (submission->checked == submission->count)
        bytes_free(submission->body);
    bool ok = request && check_job(submission->queue, catalogue, request, candidate, error);
    cJSON_Delete(request);
    if (ok && count_arrays(submission, candidate->weight, error))
        return true;
    return blame_position(submission, index, error);
}

static bool check_for_a_turn(struct submission *submission, struct error *error)
{
    struct catalogue catalogue = {
        .opener.open = open_stored,
        .lister.list = list_table,
        .store = submission->queue->store,
    };
    double deadline = clock_ms() + TURN_MS;
    bool ok = true;
    for (bool has_time = true; ok && has_time && submission->checked < submission->count;) {
        ok = check_next(submission, &catalogue, error);
        has_time = clock_ms() < deadline;
    }
    return (!catalogue.db || store_end_read(catalogue.store, catalogue.db, error)) && ok;
}

static bool apply(struct write *write, struct db *db)
{
    struct submission *submission = CONTAINER_OF(write, struct submission, write);
    struct idempotency *receipt = &submission->receipt;
    if (receipt->key && !settings_recall_key(db, receipt, &write->error))
        return false;
    submission->is_repeat = receipt->key && receipt->first_job;
    if (submission->is_repeat)
        return true;
    receipt->job_count = submission->count;
    for (size_t i = 0; i < submission->count; i++) {
        int64_t id;
        if (!candidate_insert(&submission->candidates[i], db, &id, &write->error))
            return blame_position(submission, i, &write->error);
        receipt->first_job = id - (int64_t)i;
    }
    if (receipt->key && submission->count > 0)
        settings_remember_key(db, receipt);
    return true;
}

static void finish(struct write *write)
{
    struct submission *submission = CONTAINER_OF(write, struct submission, write);
    bool stored = write->ok && !submission->is_repeat;
    for (size_t i = 0; submission->candidates && i < submission->count; i++) {
        if (!stored)
            candidate_remove_files(&submission->candidates[i],
                                   store_folder(submission->queue->store));
        candidate_free(&submission->candidates[i]);
    }
    free(submission->candidates);
    submission->queue->unstored_arrays -= submission->arrays;
    submission->done(submission);
}

/* Done before the jobs are checked, since their arrays may have gone since the first time. */
static bool recall(struct submission *submission, const struct bytes *body, struct error *error)
{
    struct idempotency *receipt = &submission->receipt;
    struct store *store = submission->queue->store;
    if (!settings_check_key(receipt->key, error))
        return false;
    XXH128_hash_t hash = XXH3_128bits(body->data, body->length);
    receipt->body_hash[0] = hash.low64;
    receipt->body_hash[1] = hash.high64;
    struct db *db = store_begin_read(store, error);
    if (!db)
        return false;
    bool ok = settings_recall_key(db, receipt, error);
    submission->is_repeat = receipt->first_job;
    return store_end_read(store, db, error) && ok;
}

static bool check_limits(const struct submission *submission, struct error *error)
{
    const struct queue *queue = submission->queue;
    const struct queue_options *options = &queue->options;
    if (submission->count > options->max_list)
        return error_set(error, ERROR_TOO_LARGE,
                         "a list may hold %" PRIu64 " jobs (--max-list); post the rest separately",
                         options->max_list);
    if (queue_count(queue, NULL, JOB_QUEUED) + submission->count > options->max_queue)
        return error_set(error, ERROR_OVERLOADED,
                         "the queue holds %" PRIu64 " jobs at most (--max-queue); try again later",
                         options->max_queue);
    return store_check_room(queue->store, error);
}

/* Only a key or a stored array can have changed by the time that the writer gets to the jobs. */
static bool is_self_contained(const struct submission *submission)
{
    for (size_t i = 0; i < submission->count; i++) {
        if (submission->candidates[i].names_arrays)
            return false;
    }
    return !submission->receipt.key;
}

static bool prepare(struct submission *submission, struct error *error)
{
    const struct bytes *body = submission->body;
    if (body->length == 0)
        return error_set(error, ERROR_INVALID_JSON,
                         "the body is empty; GET /kinds shows example jobs");
    struct json_items *items = &submission->items;
    if (!json_items_open(items, body->data, body->length, submission->queue->options.max_depth,
                         error))
        return false;
    submission->is_list = items->is_list;
    if (submission->receipt.key && !recall(submission, body, error))
        return false;
    if (submission->is_repeat)
        return true;
    submission->count = items->count;
    if (!check_limits(submission, error))
        return false;
    submission->candidates = calloc(submission->count + 1, sizeof *submission->candidates);
    return submission->candidates || error_memory(error);
}

bool submission_resume(struct submission *submission)
{
    struct write *write = &submission->write;
    write->ok = check_for_a_turn(submission, &write->error);
    if (!write->ok) {
        finish(write);
        return true;
    }
    if (submission->checked < submission->count)
        return false;
    write->is_certain = is_self_contained(submission);
    writer_post(submission->queue->writer, write);
    return true;
}

void submission_abandon(struct submission *submission, const struct error *error)
{
    submission->write.ok = false;
    submission->write.error = *error;
    finish(&submission->write);
}

bool submission_start(struct submission *submission, struct queue *queue, struct bytes *body,
                      const char *key)
{
    struct write *write = &submission->write;
    *submission = (struct submission){
        .done = submission->done,
        .write = {.apply = apply, .done = finish, .is_new_work = true},
        .receipt.key = key,
        .queue = queue,
        .body = body,
    };
    write->ok = prepare(submission, &write->error);
    if (write->ok && !submission->is_repeat)
        return submission_resume(submission);
    finish(write);
    return true;
}
