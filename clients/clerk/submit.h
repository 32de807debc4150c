#pragma once

#include "session.h"

/*
 * Makes a job of the kind that is the command's operand from all the flags that are left, uploads
 * its files and posts it. A --limit that is no field of the kind goes to `shown_rows`, unless that
 * is NULL. `record` is the caller's to delete.
 */
enum outcome submit_job(struct session *session, struct arguments *arguments, uint64_t *shown_rows,
                        cJSON **record);
