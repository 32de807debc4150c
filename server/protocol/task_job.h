/* Turns what a task says of a job into a planned job again. */
#pragma once

#include "engine/job.h"
#include "protocol/message.h"

struct parsed_job {
    cJSON *request;
    struct job job;
};

/* Where a task's inputs are. Its jobs often name the same large ones, which are opened once. */
struct task_inputs {
    struct column_folder *folder;
    struct shared_column {
        struct column column;
        bool is_read_on_host;
    } shared[8];
    size_t shared_count;
};

/* After all its jobs have been freed. */
void task_inputs_close(struct task_inputs *inputs);

/*
 * Without `inputs` the stored ones are described but not opened. It needs task_job_free whatever
 * the outcome, and must not be moved.
 */
bool task_job_parse(struct parsed_job *parsed, const struct task_job *task_job,
                    struct task_inputs *inputs, struct error *error);
void task_job_free(struct parsed_job *parsed);

bool named_column_open(const struct named_column *named, const struct column_folder *folder,
                       struct column *column, struct error *error);
