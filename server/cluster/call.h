/*
 * A cluster has two halves: front/ hands tasks to other machines, and remote/ computes them there.
 * They meet in two files. tickets.c says through NATS that a task is waiting, and call.c is what a
 * worker then sends to the front, all of it over HTTP:
 *
 *     POST /cluster/heartbeat   a call; answered with a call_answer
 *     POST /cluster/claim       a call naming a ticket's task; answered with its TASK, once only
 *     POST /cluster/release     a call naming a task that it will not finish
 *     GET  /cluster/files/NAME  an input's file
 *     POST /cluster/results     a RESULT's length, the RESULT, then each output's file
 *
 * 404 says that the task is no longer wanted.
 */
#pragma once

#include "cluster/tickets.h"
#include "queue/roster.h"

enum {
    CALL_MAX_TASKS = 320 /* the scheduler's most, and some that it has given up */
};

struct call_task {
    uint64_t id;
    double progress;
    enum turn_wait waiting_for;
};

struct call {
    struct worker_state worker;
    uint64_t task_id; /* that it claims or releases */
    enum loss loss;   /* of the one that it releases */
    bool leaving;
    uint32_t task_count; /* in a heartbeat, all that are in hand */
    struct call_task tasks[CALL_MAX_TASKS];
};

struct call_answer {
    struct ticket_queue queue;
    uint32_t unwanted_count;
    uint64_t unwanted[CALL_MAX_TASKS];
};

void call_encode(const struct call *call, struct bytes *out);
/* Refuses another protocol version or release with ERROR_CONFLICT. */
bool call_decode(const struct bytes *in, struct call *call, struct error *error);
void call_answer_encode(const struct call_answer *answer, struct bytes *out);
bool call_answer_decode(const struct bytes *in, struct call_answer *answer, struct error *error);

/* The size of a large column's file. */
uint64_t call_file_bytes(const struct column_info *info);
/* Checks a column that has crossed the network, byte for byte. */
bool call_verify_column(const struct named_column *named, const struct column_folder *folder,
                        struct error *error);
/* Names a folder's owner: the same after a restart, but not in a copy of the folder. */
uint64_t call_identity(int folder_fd);
