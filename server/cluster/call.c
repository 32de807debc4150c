#include "cluster/call.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/version.h"

static uint32_t wire_task_count(struct wire *wire, uint32_t count)
{
    wire_field(wire, count);
    wire->failed |= count > CALL_MAX_TASKS;
    return wire->failed ? 0 : count;
}

static void wire_call(struct wire *wire, struct call *call)
{
    struct worker_state *worker = &call->worker;
    wire_chars(wire, worker->name, sizeof worker->name);
    wire_device_info(wire, &worker->info);
    worker->status = wire_choice(wire, worker->status, WORKER_DOWN + 1);
    wire_field(wire, worker->pid);
    wire_field(wire, worker->restarts);
    wire_field(wire, worker->memory_used);
    wire_chars(wire, worker->problem, sizeof worker->problem);
    wire_field(wire, call->task_id);
    call->loss = wire_choice(wire, call->loss, LOSS_CULPRIT + 1);
    wire_bool(wire, &call->leaving);
    call->task_count = wire_task_count(wire, call->task_count);
    for (struct call_task *task = call->tasks; task < call->tasks + call->task_count; task++) {
        wire_field(wire, task->id);
        wire_field(wire, task->progress);
        task->waiting_for = wire_choice(wire, task->waiting_for, WAIT_COUNT);
    }
}

static void wire_answer(struct wire *wire, struct call_answer *answer)
{
    wire_field(wire, answer->queue);
    answer->unwanted_count = wire_task_count(wire, answer->unwanted_count);
    for (uint32_t i = 0; i < answer->unwanted_count; i++)
        wire_field(wire, answer->unwanted[i]);
}

static struct wire begin_reading(const struct bytes *in)
{
    const char *start = in->data ? in->data : "";
    return (struct wire){.at = start, .end = start + in->length};
}

static bool end_reading(const struct wire *wire, struct error *error)
{
    return (!wire->failed && wire->at == wire->end) ||
           error_invalid(error, "", "this is not a message between a clerkd worker and its front");
}

/* The version and the release come first in every release, so that any two can tell. */
void call_encode(const struct call *call, struct bytes *out)
{
    uint32_t version = PROTOCOL_VERSION;
    const char *release = CLERKD_VERSION;
    struct wire wire = {.out = out};
    struct call copy = *call;
    wire_field(&wire, version);
    wire_string(&wire, &release);
    wire_call(&wire, &copy);
}

/* Releases must agree as well, since two of them may cut a job into different parts. */
bool call_decode(const struct bytes *in, struct call *call, struct error *error)
{
    uint32_t version = 0;
    const char *release = "";
    struct wire wire = begin_reading(in);
    *call = (struct call){0};
    wire_field(&wire, version);
    wire_string(&wire, &release);
    if (!wire.failed && (version != PROTOCOL_VERSION || strcmp(release, CLERKD_VERSION) != 0))
        return error_set(error, ERROR_CONFLICT,
                         "the worker is clerkd %.20s with protocol version %u, and the front is "
                         "clerkd " CLERKD_VERSION " with version %d; run the same release on both",
                         release, version, PROTOCOL_VERSION);
    wire_call(&wire, call);
    return end_reading(&wire, error);
}

void call_answer_encode(const struct call_answer *answer, struct bytes *out)
{
    struct call_answer copy = *answer;
    wire_answer(&(struct wire){.out = out}, &copy);
}

bool call_answer_decode(const struct bytes *in, struct call_answer *answer, struct error *error)
{
    struct wire wire = begin_reading(in);
    *answer = (struct call_answer){0};
    wire_answer(&wire, answer);
    return end_reading(&wire, error);
}

uint64_t call_file_bytes(const struct column_info *info)
{
    return COLUMN_HEADER_BYTES + column_image_bytes(info);
}

bool call_verify_column(const struct named_column *named, const struct column_folder *folder,
                        struct error *error)
{
    struct column column;
    if (!column_open(&column, &named->info, folder, named->image.data, named->image.length, error))
        return false;
    bool ok = column_verify(&column, error);
    column_close(&column);
    return ok;
}

uint64_t call_identity(int folder_fd)
{
    struct statx status;
    uint64_t marks[3] = {0};
    if (statx(folder_fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) == 0) {
        bool knows_birth = status.stx_mask & STATX_BTIME;
        marks[0] = status.stx_ino;
        marks[1] = knows_birth ? (uint64_t)status.stx_btime.tv_sec : 0;
        marks[2] = knows_birth ? status.stx_btime.tv_nsec : 0;
    }
    return XXH3_64bits(marks, sizeof marks);
}
