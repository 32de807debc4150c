/* What the scheduler's files share. Everything here is guarded by the scheduler's lock. */
#pragma once

#include <pthread.h>

#include "queue/scheduler.h"
#include "store/ready.h"

enum assignment_state {
    ASSIGNMENT_CLAIMED, /* in the open transaction */
    ASSIGNMENT_SENT,
    ASSIGNMENT_ANSWERED,
    ASSIGNMENT_LOST,
};

/* A task, from its claim until the commit of what came of it. */
struct assignment {
    struct assignment *next; /* oldest first */
    struct runner *runner;
    enum assignment_state state;
    uint64_t task_id;
    struct ready_job lead; /* its first job */
    struct split *split;   /* NULL for whole jobs, and once the split is over */
    uint32_t part, parts;
    struct bytes encoded; /* until it is sent */

    enum turn_wait waiting_for;
    enum loss loss;
    bool abandoned; /* its result is not wanted */
    bool recalled;  /* it is to stop, and leave the jobs that are still wanted to a new task */
    bool settled;   /* the open transaction has dealt with it */
    double progress, sent_at, heard_at, running_ms;
    struct message answer;
    char worker[WORKER_NAME_SIZE];

    size_t job_count;
    struct assigned_job {
        int64_t id;
        bool running;   /* as far as this attempt goes */
        bool published; /* its outputs have rows */
    } jobs[];
};

/* A running job whose parts go to any device. Share number `parts` is the merge. */
struct split {
    struct split *next;
    struct ready_job job;
    bool committed;
    double started_at;
    uint32_t parts;
    struct share {
        struct assignment *done;
        unsigned crashes;
    } shares[];
};

struct scheduler {
    pthread_mutex_t lock;
    struct scheduler_options options;
    struct store *store;
    struct writer *writer;
    struct runner *runners;
    struct assignment *assignments;
    struct split *splits;
    double clock; /* when running_ms was last brought up to date */
};

/* What a runner would take next. */
struct bid {
    struct runner *runner;
    unsigned load;
    struct ready_job job;
    struct split *split;
    uint32_t part;
};

void assignment_abandon(struct assignment *assignment);
void assignment_recall(struct assignment *assignment);
/* Whether a task that has been answered or lost leaves one of its jobs to claim_deferred. */
bool assignment_defers(const struct assignment *assignment, size_t index);
/* Removes the files of outputs that were not published. */
void assignment_free(struct scheduler *scheduler, struct assignment *assignment);
void runner_note_files(struct runner *runner, const struct named_column *columns, size_t count);

/* Starts the bid's job, and if it may join a batch, the ones behind it. */
void claim_bid(struct scheduler *scheduler, struct db *db, const struct bid *bid);
/* Gives the jobs that a task has deferred to the same runner again, as the same attempt. */
void claim_deferred(struct scheduler *scheduler, struct db *db, const struct assignment *answered);
/* Claims work for every runner that has room. */
void dispatch_all(struct scheduler *scheduler, struct db *db);
/* Records what came of the tasks that are answered or lost, and fails jobs whose time is up. */
void settle_all(struct scheduler *scheduler, struct db *db);

/* How many parts suit a job on so many devices, `peers` of them like this one; 0 for none. */
uint32_t split_choose_parts(const struct ready_job *job, const struct runner *runner,
                            unsigned devices, unsigned peers);
struct split *split_begin(struct scheduler *scheduler, const struct ready_job *job, uint32_t parts);
void split_end(struct scheduler *scheduler, struct split *split);
/* The assignment that is computing a part, or NULL. */
struct assignment *split_holder(const struct scheduler *scheduler, const struct split *split,
                                uint32_t part);
/* The next part to hand out. With `from_cpus`, one that a CPU is still at will do. */
bool split_next_part(const struct scheduler *scheduler, const struct split *split, bool from_cpus,
                     uint32_t *part);
double split_progress(const struct scheduler *scheduler, const struct split *split);
/* Folds the parts' timings into the merge's outcome, and writes who computed what. */
void split_summarise(const struct split *split, struct outcome *merged, struct bytes *shares);
