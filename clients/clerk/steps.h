/* A pipeline's steps: read from their flag, and reported once they have run. */
#pragma once

#include "kinds.h"
#include "locals.h"

/* From JSON, a file of it, or "-". Notes the local files that the steps name. */
enum outcome steps_read(const struct kinds *kinds, const char *text, struct locals *locals,
                        cJSON **steps);
/* Says what each step of a record took. */
void steps_report(const cJSON *record);
