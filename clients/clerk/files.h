/* Local files, to the daemon and from it. "-" is standard input or output. */
#pragma once

#include "session.h"

/* Takes every --read NAME=VALUE, and makes of them the query for uploads. */
enum outcome files_take_options(struct arguments *arguments, struct bytes *query);

struct upload {
    const char *file;
    const char *name; /* may be NULL, unless it appends */
    bool appends;
    const struct bytes *query;
};

/* Passes on the daemon's warnings. */
enum outcome files_upload(struct session *session, const struct upload *upload,
                          cJSON **description);

/* What -o and --format ask for. */
struct destination {
    const char *path; /* NULL if nothing is to be saved */
    const char *format;
    bool is_folder;
};

/* Takes -o and --format. Their defaults, if any, are already in `destination`. */
enum outcome files_take_destination(struct arguments *arguments, struct destination *destination);
/* Saves an array or table; in a folder, a file for each column. */
enum outcome files_download(struct session *session, const char *ref,
                            const struct destination *destination);
