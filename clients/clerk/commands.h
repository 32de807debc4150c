/* Each command takes its flags, refuses the rest, and only then acts. */
#pragma once

#include "session.h"

struct context {
    struct session *session;
    struct arguments *arguments;
    bool json;
};

typedef enum outcome command_fn(const struct context *context);

/* jobs.c */
command_fn command_run, command_submit, command_show, command_cancel;
/* arrays.c */
command_fn command_upload, command_download, command_delete;
/* lists.c */
command_fn command_jobs, command_arrays, command_devices, command_kinds;
