/* The routes under /jobs. */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "http/handlers.h"
#include "http/record_reply.h"
#include "queue/submit.h"

enum {
    LONGEST_WAIT_S = 60,
    MANY_ARRAYS = 4096 /* a short body can name them, and they take as much memory as a long one */
};

/* A request that will be answered with records, perhaps after a commit and a wait. */
struct job_exchange {
    struct request *request;
    struct waiter waiter;
    bool waits, is_post, was_large;
    struct submission submission;
};

static bool parse_job_id(const struct request *request, int64_t *id, struct error *error)
{
    const char *text = request->segment;
    if (text[strspn(text, "0123456789")] || strlen(text) > 18)
        return error_set(error, ERROR_NOT_FOUND, "a job's id is a number; GET /jobs lists them");
    *id = strtoll(text, NULL, 10);
    return true;
}

static void reply_records(struct request *request, const struct job_exchange *exchange)
{
    const struct waiter *jobs = &exchange->waiter;
    char location[32];
    snprintf(location, sizeof location, jobs->job_count ? "/jobs/%" PRId64 : "/jobs",
             jobs->first_job);
    struct record_range range = {
        .first = jobs->first_job,
        .count = jobs->job_count,
        .is_list = exchange->is_post && exchange->submission.is_list,
        .status = exchange->is_post && !exchange->waits ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK,
        .unfinished_status = exchange->is_post ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK,
    };
    reply_record_range(request, &range, exchange->is_post ? location : NULL);
}

static void conclude(struct request *request)
{
    struct job_exchange *exchange = request->context;
    if (exchange->is_post && !exchange->submission.write.ok)
        reply_error(request, &exchange->submission.write.error);
    else
        reply_records(request, exchange);
    if (exchange->was_large || exchange->submission.arrays >= MANY_ARRAYS)
        malloc_trim(0); /* its many small blocks may lie under one that is still in use */
    free(exchange);
}

static void on_wake(struct waiter *waiter, bool another_follows)
{
    struct request *request = CONTAINER_OF(waiter, struct job_exchange, waiter)->request;
    (another_follows ? request_continue_quietly : request_continue)(request, conclude);
}

static bool parse_wait(const struct request *request, double *seconds, struct error *error)
{
    const char *text = request_argument(request, "wait");
    struct number number;
    union scalar value = {0};
    if (text && !(number_parse(text, strlen(text), &number, error) &&
                  number_convert(number, DTYPE_FLOAT64, &value) && value.f >= 0))
        return error_invalid(error, "wait", "wait must be a number of seconds, 0 or more");
    *seconds = MIN(value.f, LONGEST_WAIT_S);
    return *seconds == 0 || waiters_check_room(request->queue->waiters, error);
}

static struct job_exchange *open_exchange(struct request *request, struct error *error)
{
    double seconds;
    if (!parse_wait(request, &seconds, error))
        return NULL;
    struct job_exchange *exchange = request->context = calloc(1, sizeof *exchange);
    if (!exchange) {
        error_memory(error);
        return NULL;
    }
    exchange->request = request;
    exchange->waits = seconds > 0;
    exchange->waiter = (struct waiter){.deadline = clock_ms() + seconds * 1e3, .wake = on_wake};
    return exchange;
}

static void wait_for_old_jobs(struct request *request)
{
    queue_wait(request->queue, &((struct job_exchange *)request->context)->waiter);
}

static void on_submitted(struct submission *submission)
{
    struct job_exchange *exchange = CONTAINER_OF(submission, struct job_exchange, submission);
    struct request *request = exchange->request;
    request_drop_body(request);
    exchange->waiter.first_job = submission->receipt.first_job;
    exchange->waiter.job_count = submission->receipt.job_count;
    if (!submission->write.ok || !exchange->waits)
        request_continue(request, conclude);
    else if (submission->is_repeat)
        request_continue(request, wait_for_old_jobs);
    else /* on the writer's thread, before any of them can be announced as ended */
        waiters_add(request->queue->waiters, &exchange->waiter);
}

static void check_more_jobs(struct request *request)
{
    struct submission *submission = &((struct job_exchange *)request->context)->submission;
    struct error error;
    if (!request_may_proceed(request, &error))
        submission_abandon(submission, &error);
    else if (!submission_resume(submission))
        request_continue(request, check_more_jobs);
}

void http_submit_jobs(struct request *request)
{
    struct error error;
    struct job_exchange *exchange = open_exchange(request, &error);
    if (!exchange) {
        reply_error(request, &error);
        return;
    }
    exchange->is_post = true;
    exchange->was_large = request->body.length >= REQUEST_LARGE_BYTES / 4;
    exchange->submission.done = on_submitted;
    if (!submission_start(&exchange->submission, request->queue, &request->body,
                          request_header(request, "Idempotency-Key")))
        request_continue(request, check_more_jobs);
}

void http_get_job(struct request *request)
{
    struct error error;
    int64_t id;
    struct job_exchange *exchange =
        parse_job_id(request, &id, &error) ? open_exchange(request, &error) : NULL;
    if (!exchange) {
        reply_error(request, &error);
        return;
    }
    exchange->waiter.first_job = id;
    exchange->waiter.job_count = 1;
    if (exchange->waits)
        wait_for_old_jobs(request);
    else
        conclude(request);
}

void http_cancel_job(struct request *request)
{
    struct job_exchange exchange = {.waiter.job_count = 1};
    struct error error;
    int64_t *id = &exchange.waiter.first_job;
    if (parse_job_id(request, id, &error) && queue_cancel(request->queue, *id, &error))
        reply_records(request, &exchange);
    else
        reply_error(request, &error);
}

void http_delete_job(struct request *request)
{
    struct error error;
    int64_t id;
    if (parse_job_id(request, &id, &error) && queue_delete(request->queue, id, &error))
        reply_bytes(request, MHD_HTTP_NO_CONTENT, NULL, &(struct bytes){0});
    else
        reply_error(request, &error);
}

static bool parse_filter(const struct request *request, struct record_filter *filter,
                         struct error *error)
{
    const char *status = request_argument(request, "status");
    struct page page;
    if (!request_page(request, &page, error))
        return false;
    *filter = (struct record_filter){
        .status = job_status_parse(status),
        .kind = request_argument(request, "kind"),
        .label = request_argument(request, "label"),
        .before = page.before,
        .limit = page.limit,
    };
    if (!request_search(request, &filter->search, error))
        return false;
    if (status && filter->status == JOB_ABSENT)
        return error_invalid(error, "status",
                             "status must be queued, running, succeeded, failed or cancelled");
    return !filter->kind || kind_find(filter->kind) ||
           error_at(error, ERROR_UNKNOWN_KIND, "kind",
                    "there is no such kind; GET /kinds lists them");
}

void http_list_jobs(struct request *request)
{
    struct record_filter filter;
    struct error error;
    if (parse_filter(request, &filter, &error))
        reply_record_page(request, &filter);
    else
        reply_error(request, &error);
}
