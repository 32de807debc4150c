/* Reading jobs back. */
#pragma once

#include "store/jobs.h"

/* The strings last until the visitor returns; any but `kind` and `request` may be NULL. */
struct record {
    int64_t id;
    const char *kind;
    enum job_status status;
    const char *label;
    int64_t priority, attempts;
    int64_t created_at, started_at, finished_at; /* 0 for not yet */
    const char *device_name, *device_type, *algorithm;
    int64_t batch_size; /* 0 unless a worker ended it; then the next two are known */
    int64_t input_rows;
    struct run_timings timings;
    const char *runs_ms, *shares, *steps, *error, *result, *request; /* JSON */
};

struct record_filter {
    enum job_status status;   /* JOB_ABSENT for any */
    const char *kind, *label; /* NULL for any */
    const char *search;       /* part of a label; NULL for any */
    int64_t before, limit;
};

/* False stops the visits. */
typedef bool record_visitor(void *context, const struct record *record);

/* Visits those that exist of the ids from `first` to `last`. */
void records_visit(struct db *db, int64_t first, int64_t last, record_visitor *visit,
                   void *context);
/* Appends a stretch of a job's "request" or "result". False if the job has been deleted. */
bool records_read_text(struct db *db, int64_t id, const char *field, size_t offset, size_t length,
                       struct bytes *out);
bool records_any_unfinished(struct db *db, int64_t first, int64_t last);
/* Appends the int64_t ids of a page of matches, newest first. True if there are more. */
bool records_find(struct db *db, const struct record_filter *filter, struct bytes *ids);
int64_t records_count(struct db *db, const struct kind *kind, enum job_status status);
