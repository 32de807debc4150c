/*
 * A small job's result lists its arrays in full, so they are stored nowhere else. Readers make the
 * columns again from that text, and they get rows only when another job is to hold one.
 */
#pragma once

#include "protocol/message.h"
#include "store/arrays.h"

/* What the outputs' images take, if the result can stand for them all; else 0. */
uint64_t listed_bytes(const struct outcome *outcome);
/* Fills in the columns of a job that is listed, each with its image. */
void listed_load(struct db *db, struct array *array);
