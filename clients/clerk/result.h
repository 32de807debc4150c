/* A job's result, for people to read. */
#pragma once

#include "session.h"

bool result_has_arrays(const cJSON *result);
/* Prints the plain values, one to a line. */
void result_print_values(const cJSON *result);
/* Prints the first `limit` rows of the arrays; those of one length share a table. */
enum outcome result_print_arrays(struct session *session, const cJSON *result, uint64_t limit);
