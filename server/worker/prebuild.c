/*
 * Only a job knows which programs it needs, and some drivers compile again at a kernel's first
 * launch. So this computes small jobs, and throws their results away.
 */
#include "worker/prebuild.h"

#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/thread.h"
#include "engine/compute.h"
#include "engine/results.h"
#include "kinds/kinds.h"
#include "protocol/task_job.h"

#define QUOTE(...) #__VA_ARGS__
#define JSON(...) QUOTE(__VA_ARGS__)
/* A list that is too long for a batch. */
#define X4(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define MANY(...) [X4(X4(X4(X4(X4(__VA_ARGS__)))))]

/* The likeliest come first. Each kind's example follows, for the jobs that are batched. */
// clang-format off
static const char *const common_jobs[] = {
    JSON({"kind": "query", "where": "amount > 0", "by": {"month": "month(day)"},
          "select": {"rows": "count()", "total": "sum(amount)"}, "order_by": ["-total"], "limit": 3,
          "table": {"columns": {"day": {"dtype": "date", "data": MANY("2024-01-01", "2024-12-31")},
                                "amount": MANY(0.5, 2.5)}}}),
    JSON({"kind": "count_if", "values": [0.5, 2.5], "where": "x >= 1"}),
    JSON({"kind": "bingo", "cards": 1000000}),
    JSON({"kind": "pair_match", "distance": 7,
          "values": {"random": {"n": 100000, "max": 10000, "dtype": "int32"}}}),
    JSON({"kind": "sort", "keys": {"random": {"n": 100000}}}),
    JSON({"kind": "scan", "values": {"random": {"n": 100000, "max": 1000}}}),
    JSON({"kind": "reduce_by_key", "keys": {"random": {"n": 100000, "max": 100}},
          "values": {"random": {"n": 100000, "max": 1000}}}),
    JSON({"kind": "set_op", "op": "intersection", "a": {"random": {"n": 100000}},
          "b": {"random": {"n": 100000}}}),
};
// clang-format on

static void report_to_nobody(struct turn *turn)
{
    (void)turn;
}

/* False if a task has come, before or meanwhile. */
static bool try_job(struct device *device, const char *request)
{
    struct turn turn = {.report = report_to_nobody};
    if (!turn_take_if_idle(device_turns(device), &turn))
        return false;
    struct column_folder nowhere = {.fd = -1};
    struct compute_order order = {.device = device, .folder = &nowhere, .turn = &turn};
    struct task_job task_job = {.request = {.data = request, .length = strlen(request)}};
    struct parsed_job parsed;
    struct job *job = &parsed.job;
    struct error error = {0};
    if (task_job_parse(&parsed, &task_job, NULL, &error)) {
        compute_jobs(&order, &job, 1);
        error = job->error;
    }
    results_clear(job, device, false);
    task_job_free(&parsed);
    turn_end(&turn);
    if (error.code && error.code != ERROR_CANCELLED && error.code != ERROR_DEVICE_MEMORY)
        log_warning("a program could not be built ahead: %s", error.message);
    return error.code != ERROR_CANCELLED;
}

static void build_for(struct device *device, const char *request)
{
    while (!try_job(device, request))
        sleep(1);
}

static void *prebuild(void *device)
{
    for (size_t i = 0; i < COUNT_OF(common_jobs); i++)
        build_for(device, common_jobs[i]);
    for (size_t i = 0; kinds[i]; i++)
        build_for(device, kinds[i]->example);
    log_info("the common programs are built for %s", device_describe(device)->name);
    return NULL;
}

bool prebuild_start(struct device *device, struct error *error)
{
    pthread_t thread;
    return thread_start(&thread, "prebuild", prebuild, device, error) &&
           pthread_detach(thread) == 0;
}
