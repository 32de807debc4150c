/*
 * The messages between the front and a worker.
 *
 *     front                      worker
 *     SETUP          ->
 *                    <-          DEVICES: all of them, or the one that it opened; or REFUSAL
 *     TASK           ->          any number at once; they take turns on the device
 *                    <-          PROGRESS, now and then, and when a task begins or ends a wait
 *     ABANDON        ->
 *                    <-          RESULT, exactly one for each task
 *
 * A task names arrays by file number and checksum, never by path.
 */
#pragma once

#include "column/column.h"
#include "device/run.h"
#include "protocol/wire.h"

enum {
    PROTOCOL_VERSION = 2
};
#define SETUP_LIST_DEVICES UINT32_MAX
#define TASK_FILES 65536 /* file numbers that a task may use */

enum message_type {
    MESSAGE_SETUP,
    MESSAGE_DEVICES,
    MESSAGE_REFUSAL,
    MESSAGE_TASK,
    MESSAGE_ABANDON,
    MESSAGE_PROGRESS,
    MESSAGE_RESULT,
    MESSAGE_TYPE_COUNT
};

/*
 * An input under its field's path, or an output under its name. An input that is the prefix of a
 * series is followed by its segments, each named SEGMENT_NAME.
 */
#define SEGMENT_NAME ""
struct named_column {
    const char *name;
    struct column_info info;
    struct span image; /* of a small column */
};

struct task_job {
    int64_t id;
    struct span request;
    uint32_t input_count;
    struct named_column *inputs; /* the stored ones; for a merge, then the partial results */
};

struct task {
    uint64_t id;          /* also the first of its file numbers */
    uint32_t part, parts; /* 0 parts for whole jobs; part == parts to merge */
    struct turn_terms terms;
    uint32_t job_count;
    struct task_job *jobs;
};

struct outcome {
    enum error_code code;
    bool is_deferred; /* it did not run, since the rest of its task would have waited for a build */
    struct span json; /* the result, or the error */
    const char *algorithm;
    uint32_t batch_size;
    uint64_t input_rows;
    double size;       /* of the work, where that is not input_rows; else 0 */
    const char *steps; /* JSON, for a pipeline; else empty */
    struct run_timings timings;
    uint32_t runs; /* with `repeat`; timings.compute is their mean */
    double run_min, run_max;
    uint32_t output_count;
    struct named_column *outputs; /* for a part, its partial result */
};

/* PROGRESS has no outcomes; RESULT has one for each job, in the task's order. */
struct report {
    uint64_t task_id;
    double progress;
    enum turn_wait waiting_for;
    bool had_elders; /* which may have held memory that it needed */
    uint64_t memory_used;
    uint32_t outcome_count;
    struct outcome *outcomes;
};

struct device_roster {
    uint32_t count;
    struct device_info *infos;
    uint32_t unused_count;
    struct unused_device *unused;
};

struct message {
    enum message_type type;
    union {
        struct device_options setup;
        struct device_roster devices;
        const char *refusal;
        struct task task;
        uint64_t abandoned_task;
        struct report report;
    };
    struct bytes received; /* what a decoded message points into */
    struct wire wire;
};

void wire_device_info(struct wire *wire, struct device_info *info);

bool message_encode(const struct message *message, struct bytes *out, struct error *error);
/* Decodes message->received; the rest starts zeroed. Needs message_free, whatever the outcome. */
bool message_decode(struct message *message, struct error *error);
void message_free(struct message *message);

/* On a stream socket, each message follows its length. */
bool message_send(int fd, const struct message *message, struct error *error);
bool message_send_encoded(int fd, const struct bytes *encoded, struct error *error);
/* Fills in the whole message. On failure there is nothing to free. */
bool message_receive(int fd, struct message *message, struct error *error);
