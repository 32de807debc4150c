/*
 * One task on a worker: claim it, gather its inputs, have the device's process compute it, and
 * deliver the result. A task that cannot be finished is released, so that the front need not wait
 * for its ticket to come round. While the front is out of reach each step is tried again, until a
 * heartbeat's answer says that the task is no longer wanted.
 */
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/remote/station.h"
#include "codecs/json.h"

enum {
    POLL_MS = 50,
    MAX_FETCHES = 2, /* of a file that fails its checksum */
};

struct errand {
    struct station *station;
    struct cache *cache;
    struct message task, result;
    struct bytes held; /* of uint64_t, the inputs' files */
    bool used_old_copy, met_damage, has_result;
    struct error error;
};

static bool should_retry(struct errand *errand)
{
    return errand->error.code == ERROR_UNAVAILABLE &&
           station_pause(errand->station, STATION_RETRY_MS) && !errand->station->is_unwanted;
}

static bool holds(const struct errand *errand, uint64_t file)
{
    const uint64_t *files = (const uint64_t *)errand->held.data;
    for (size_t i = 0; i < errand->held.length / sizeof *files; i++) {
        if (files[i] == file)
            return true;
    }
    return false;
}

/* An input that is missing or damaged on the front is left out, which fails its job alone. */
static bool gather_input(struct errand *errand, const struct named_column *input)
{
    struct error *error = &errand->error;
    bool was_here;
    if (!bytes_reserve(&errand->held, sizeof input->info.file))
        return error_memory(error);
    for (unsigned fetches = 0;
         !cache_hold(errand->cache, input, errand->station->uplink, &was_here, error);) {
        bool is_bad = error->code == ERROR_DAMAGED_ARRAY || error->code == ERROR_NOT_FOUND;
        if (is_bad ? ++fetches == MAX_FETCHES : !should_retry(errand))
            return is_bad;
    }
    bytes_append(&errand->held, &input->info.file, sizeof input->info.file);
    errand->used_old_copy |= was_here;
    return true;
}

static bool gather_inputs(struct errand *errand)
{
    const struct task *task = &errand->task.task;
    for (uint32_t i = 0; i < task->job_count; i++) {
        for (uint32_t j = 0; j < task->jobs[i].input_count; j++) {
            const struct named_column *input = &task->jobs[i].inputs[j];
            if (input->info.file && !holds(errand, input->info.file) &&
                !gather_input(errand, input))
                return false;
        }
    }
    return true;
}

/* Takes one message from the device's process. */
static bool hear(struct errand *errand)
{
    struct station *station = errand->station;
    struct message message;
    if (!message_receive(station->process.socket, &message, &errand->error))
        return false;
    pthread_mutex_lock(&station->lock);
    station->call.progress = message.report.progress;
    station->call.worker.memory_used = message.report.memory_used;
    pthread_mutex_unlock(&station->lock);
    errand->has_result = message.type == MESSAGE_RESULT;
    if (errand->has_result)
        errand->result = message;
    else
        message_free(&message);
    return true;
}

static bool crash(struct errand *errand, const char *problem)
{
    station_take_down(errand->station, problem);
    return error_set(&errand->error, ERROR_WORKER_CRASHED, "the device's process failed");
}

static bool compute(struct errand *errand)
{
    struct station *station = errand->station;
    struct error *error = &errand->error;
    struct pollfd socket = {station->process.socket, POLLIN};
    struct message abandon = {MESSAGE_ABANDON, .abandoned_task = errand->task.task.id};
    double patience_ms = station->agent->options.queue->scheduler.hang_timeout_s * 1e3;
    bool ok = message_send_encoded(socket.fd, &errand->task.received, error), abandoned = false;
    for (double heard_at = clock_ms(); ok && !errand->has_result;) {
        if (station->is_unwanted && !station_pause(station, 0))
            return error_set(error, ERROR_CANCELLED, "the worker is stopping");
        if (station->is_unwanted && !abandoned)
            ok = abandoned = message_send(socket.fd, &abandon, error);
        if (ok && poll(&socket, 1, POLL_MS) > 0) {
            ok = hear(errand);
            heard_at = clock_ms();
        } else if (clock_ms() - heard_at > patience_ms) {
            return crash(errand, "the worker hung and was killed");
        }
    }
    if (ok)
        station->pause_ms = 0;
    return ok || crash(errand, NULL);
}

/* Damage may be this machine's doing, in which case the job deserves fresh copies. */
static bool check_for_damage(struct errand *errand)
{
    const struct report *report = &errand->result.report;
    for (uint32_t i = 0; i < report->outcome_count; i++)
        errand->met_damage |= report->outcomes[i].code == ERROR_DAMAGED_ARRAY;
    return !(errand->met_damage && errand->used_old_copy) ||
           error_set(&errand->error, ERROR_DAMAGED_ARRAY, "a cached array may be damaged");
}

static bool send_result(struct errand *errand)
{
    struct station *station = errand->station;
    if (station->is_unwanted)
        return error_set(&errand->error, ERROR_CANCELLED, "the task was given up");
    while (!uplink_deliver(station->uplink, &errand->result, errand->cache->folder.fd,
                           &errand->error)) {
        if (!should_retry(errand))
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
static bool send_failures(struct errand *errand)
{
    const struct report *report = &errand->result.report;
    struct bytes json = {0};
    json_put_error(&json, &errand->error);
    for (struct outcome *each = report->outcomes; each < report->outcomes + report->outcome_count;
         each++) {
        if (has_files(each)) {
            each->code = errand->error.code;
            each->json = (struct span){json.data, json.length};
            each->output_count = 0;
        }
    }
    bool ok = bytes_check(&json, &errand->error) && send_result(errand);
    bytes_free(&json);
    cache_sweep(errand->cache, report->task_id, TASK_FILES);
    return ok;
}

static bool deliver(struct errand *errand)
{
    const struct report *report = &errand->result.report;
    if (!send_result(errand))
        return errand->error.code == ERROR_STORAGE && send_failures(errand);
    for (uint32_t i = 0; i < report->outcome_count; i++) {
        for (uint32_t j = 0; j < report->outcomes[i].output_count; j++) {
            if (report->outcomes[i].outputs[j].info.file)
                cache_adopt(errand->cache, &report->outcomes[i].outputs[j].info);
        }
    }
    return true;
}

/* A fault that may come again counts as a crash, so that no job goes round for ever. */
static void release(struct errand *errand)
{
    struct station *station = errand->station;
    struct call call = station_describe(station);
    enum error_code code = errand->error.code;
    struct bytes reply = {0};
    if (station->is_unwanted || code == ERROR_NOT_FOUND) {
        log_info("%s drops a task that is no longer wanted", call.worker.name);
        return;
    }
    call.crashed = code != ERROR_DAMAGED_ARRAY;
    if (code != ERROR_WORKER_CRASHED) {
        log_warning("%s gives a task back: %s", call.worker.name, errand->error.message);
        snprintf(call.worker.problem, sizeof call.worker.problem, "%.255s", errand->error.message);
    }
    while (!uplink_call(station->uplink, "release", &call, &reply, &errand->error) &&
           should_retry(errand))
        continue;
    bytes_free(&reply);
}

static void let_inputs_go(struct errand *errand)
{
    const uint64_t *files = (const uint64_t *)errand->held.data;
    for (size_t i = 0; i < errand->held.length / sizeof *files; i++)
        cache_let_go(errand->cache, files[i], errand->met_damage);
    bytes_free(&errand->held);
}

static void see_through(struct errand *errand, uint64_t task_id)
{
    bool computed = message_decode(&errand->task, &errand->error) &&
                    (errand->task.type == MESSAGE_TASK ||
                     error_set(&errand->error, ERROR_INTERNAL, "the front sent no task")) &&
                    gather_inputs(errand) && compute(errand) && check_for_damage(errand);
    let_inputs_go(errand);
    if (computed && deliver(errand))
        return;
    release(errand);
    cache_sweep(errand->cache, task_id, TASK_FILES);
}

bool errand_run(struct station *station, uint64_t task_id)
{
    struct errand errand = {station, &station->agent->cache};
    struct call call = station_describe(station);
    bool claimed =
        uplink_call(station->uplink, "claim", &call, &errand.task.received, &errand.error);
    if (claimed)
        see_through(&errand, task_id);
    message_free(&errand.task);
    message_free(&errand.result);
    return claimed || errand.error.code == ERROR_NOT_FOUND;
}
