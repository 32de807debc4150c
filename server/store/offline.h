/* Work on a data folder from outside its daemon, which may be running. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Verifies the database and every array. Prints each fault, then a summary; true if none. */
bool offline_check(const char *data_path, FILE *report, struct error *error);
/* Writes a verified copy that is itself a data folder. `target` must be new or empty. */
bool offline_backup(const char *data_path, const char *target, struct error *error);
