/* Requests to the daemon, with retries. This alone sees libcurl. */
#pragma once

#include <stdio.h>

#include "arguments.h"
#include "node.h"

struct session;

struct call {
    const char *method;
    const char *path;  /* with its query, escaped */
    const char *job;   /* a body to post under an idempotency key; Ctrl-C lets the post finish */
    FILE *upload;      /* or a body to read from here */
    bool appends;      /* and so needs an idempotency key too */
    const char *label; /* of that file, for messages */
    const char *save;  /* the file for the answer, or "-"; else the answer is JSON */
};

/* Takes the flags that say where the daemon is. It connects at the first call. */
enum outcome session_open(struct arguments *arguments, struct session **opened);
void session_close(struct session *session);

/* `answer` may be NULL if none is wanted. Else the caller deletes it; it is NULL on failure. */
enum outcome session_call(struct session *session, const struct call *call, cJSON **answer);
enum outcome session_ask(struct session *session, const char *method, cJSON **answer,
                         const char *path_format, ...) PRINTF_LIKE(4);
