/* Turns what a task says of a job into a planned job again. */
#pragma once

#include "engine/job.h"
#include "protocol/message.h"

struct parsed_job {
    cJSON *request;
    struct job job;
};

/*
 * Without a folder the stored inputs are described but not opened. It needs task_job_free whatever
 * the outcome, and must not be moved.
 */
bool task_job_parse(struct parsed_job *parsed, const struct task_job *task_job,
                    struct column_folder *folder, struct error *error);
void task_job_free(struct parsed_job *parsed);

bool named_column_open(const struct named_column *named, const struct column_folder *folder,
                       struct column *column, struct error *error);
