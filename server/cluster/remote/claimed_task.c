/*
 * One task on a worker: gather its inputs, have the device's process compute it, and deliver the
 * result. A task that cannot be finished is released, so that the front need not wait to miss it.
 * While the front is out of reach each step is tried again, until a heartbeat's answer says that
 * the task is no longer wanted.
 */
#include <stdio.h>

#include "base/log.h"
#include "cluster/remote/remote_device.h"
#include "codecs/json.h"

enum {
    MAX_FETCHES = 2, /* of a file that fails its checksum */
};

struct claimed_task {
    struct task_lane *lane;
    struct cache *cache;
    struct message message, result;
    struct bytes held; /* of uint64_t, the inputs' files */
    bool used_old_copy, met_damage;
    struct error error;
};

static bool should_retry(struct claimed_task *claimed)
{
    if (claimed->error.code != ERROR_UNAVAILABLE)
        return false;
    remote_device_pause(claimed->lane->device, REMOTE_RETRY_MS);
    return !claimed->lane->is_unwanted;
}

static bool holds(const struct claimed_task *claimed, uint64_t file)
{
    const uint64_t *files = (const uint64_t *)claimed->held.data;
    for (size_t i = 0; i < claimed->held.length / sizeof *files; i++) {
        if (files[i] == file)
            return true;
    }
    return false;
}

/* An input that is missing or damaged on the front is left out, which fails its job alone. */
static bool gather_input(struct claimed_task *claimed, const struct named_column *input)
{
    struct error *error = &claimed->error;
    bool was_here;
    if (!bytes_reserve(&claimed->held, sizeof input->info.file))
        return error_memory(error);
    unsigned bad_fetches = 0;
    while (!cache_hold(claimed->cache, input, claimed->lane->client, &was_here, error)) {
        if (error->code == ERROR_DAMAGED_ARRAY || error->code == ERROR_NOT_FOUND) {
            if (++bad_fetches == MAX_FETCHES)
                return true;
        } else if (!should_retry(claimed)) {
            return false;
        }
    }
    bytes_append(&claimed->held, &input->info.file, sizeof input->info.file);
    claimed->used_old_copy |= was_here;
    return true;
}

static bool gather_inputs(struct claimed_task *claimed)
{
    const struct task *task = &claimed->message.task;
    for (uint32_t i = 0; i < task->job_count; i++) {
        for (uint32_t j = 0; j < task->jobs[i].input_count; j++) {
            const struct named_column *input = &task->jobs[i].inputs[j];
            if (!input->info.file || holds(claimed, input->info.file))
                continue;
            if (!gather_input(claimed, input))
                return false;
        }
    }
    return true;
}

/* Damage may be this machine's doing, in which case the job deserves fresh copies. */
static bool check_for_damage(struct claimed_task *claimed)
{
    const struct report *report = &claimed->result.report;
    for (uint32_t i = 0; i < report->outcome_count; i++)
        claimed->met_damage |= report->outcomes[i].code == ERROR_DAMAGED_ARRAY;
    return !(claimed->met_damage && claimed->used_old_copy) ||
           error_set(&claimed->error, ERROR_DAMAGED_ARRAY, "a cached array may be damaged");
}

static bool send_result(struct claimed_task *claimed)
{
    struct task_lane *lane = claimed->lane;
    if (lane->is_unwanted)
        return error_set(&claimed->error, ERROR_CANCELLED, "the task was given up");
    while (!front_client_deliver(lane->client, &claimed->result, claimed->cache->folder.fd,
                                 &claimed->error)) {
        if (!should_retry(claimed))
            return false;
    }
    return true;
}

static bool has_files(const struct outcome *outcome)
{
    bool found = false;
    for (uint32_t i = 0; i < outcome->output_count; i++)
        found |= outcome->outputs[i].info.file != 0;
    return found;
}

/* The front has no room for the files, so the jobs that made them fail, as they would there. */
static bool send_failures(struct claimed_task *claimed)
{
    const struct report *report = &claimed->result.report;
    struct bytes json = {0};
    json_put_error(&json, &claimed->error);
    for (struct outcome *each = report->outcomes; each < report->outcomes + report->outcome_count;
         each++) {
        if (has_files(each)) {
            each->code = claimed->error.code;
            each->json = (struct span){.data = json.data, .length = json.length};
            each->output_count = 0;
        }
    }
    bool ok = bytes_check(&json, &claimed->error);
    if (ok)
        ok = send_result(claimed);
    bytes_free(&json);
    cache_sweep(claimed->cache, report->task_id, TASK_FILES);
    return ok;
}

static bool deliver(struct claimed_task *claimed)
{
    const struct report *report = &claimed->result.report;
    for (uint32_t i = 0; i < report->outcome_count; i++) {
        if (has_files(&report->outcomes[i]))
            remote_device_note_wait(claimed->lane, WAIT_DISK); /* the front's */
    }
    if (!send_result(claimed))
        return claimed->error.code == ERROR_STORAGE ? send_failures(claimed) : false;
    for (uint32_t i = 0; i < report->outcome_count; i++) {
        for (uint32_t j = 0; j < report->outcomes[i].output_count; j++) {
            if (report->outcomes[i].outputs[j].info.file)
                cache_adopt(claimed->cache, &report->outcomes[i].outputs[j].info);
        }
    }
    return true;
}

/* A fault that may come again counts as a crash, so that no job goes round for ever. */
static void release(struct claimed_task *claimed)
{
    struct task_lane *lane = claimed->lane;
    struct call call = remote_device_describe(lane->device, false);
    enum error_code code = claimed->error.code;
    struct bytes reply = {0};
    if (lane->is_unwanted || code == ERROR_NOT_FOUND) {
        log_info("%s drops a task that is no longer wanted", call.worker.name);
        return;
    }
    call.task_id = lane->task.id;
    call.loss = code == ERROR_DAMAGED_ARRAY ? LOSS_INNOCENT : LOSS_CULPRIT;
    if (code == ERROR_WORKER_CRASHED) {
        call.loss = lane->loss;
    } else {
        log_warning("%s gives a task back: %s", call.worker.name, claimed->error.message);
        snprintf(call.worker.problem, sizeof call.worker.problem, "%.255s", claimed->error.message);
    }
    while (!front_client_call(lane->client, "release", &call, &reply, &claimed->error) &&
           should_retry(claimed))
        continue;
    bytes_free(&reply);
}

static void let_inputs_go(struct claimed_task *claimed)
{
    const uint64_t *files = (const uint64_t *)claimed->held.data;
    for (size_t i = 0; i < claimed->held.length / sizeof *files; i++)
        cache_let_go(claimed->cache, files[i], claimed->met_damage);
    bytes_free(&claimed->held);
}

static bool compute(struct claimed_task *claimed)
{
    struct error *error = &claimed->error;
    if (!message_decode(&claimed->message, error))
        return false;
    if (claimed->message.type != MESSAGE_TASK)
        return error_set(error, ERROR_INTERNAL, "the front sent no task");
    if (!gather_inputs(claimed))
        return false;
    if (!remote_device_compute(claimed->lane, &claimed->message, &claimed->result, error))
        return false;
    return check_for_damage(claimed);
}

static void run_to_end(struct claimed_task *claimed, uint64_t task_id)
{
    bool computed = compute(claimed);
    let_inputs_go(claimed);
    if (computed && deliver(claimed))
        return;
    release(claimed);
    cache_sweep(claimed->cache, task_id, TASK_FILES);
}

void claimed_task_run(struct task_lane *lane)
{
    struct claimed_task claimed = {
        .lane = lane, .cache = &lane->device->worker->cache, .message.received = lane->encoded};
    lane->encoded = (struct bytes){0};
    run_to_end(&claimed, lane->task.id);
    message_free(&claimed.message);
    message_free(&claimed.result);
}
