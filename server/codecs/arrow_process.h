/* One run of clerkd-arrow, the program that holds Apache Arrow's libraries. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum {
    ARROW_PATIENCE_S = 300, /* for which it may say nothing */
    ARROW_RECEIVE_S = 3,    /* after which a receive from its socket fails, with EAGAIN */
};

/* Start from {0}. */
struct arrow_process {
    pid_t pid;
    int socket;
};

/* Refuses, with the mend, if the program is not installed. `format` is for the message. */
bool arrow_process_check(const char *format, struct error *error);
/* How many run now, for all uploads and downloads. */
unsigned arrow_process_count(void);

/* It reads `file`, or writes if that is -1. It is killed if the calling thread ends. */
bool arrow_process_start(struct arrow_process *process, const char *format, int file,
                         struct error *error);
/* Kills and reaps it, if it runs, and gives its status as waitpid does. */
int arrow_process_stop(struct arrow_process *process);
