/*
 * Parquet and Arrow IPC uploads, which clerkd-arrow decodes (codecs/arrow/program.h).
 *
 * arrow.c puts the upload in a file, has it described, and makes the table. rows.c shares the
 * decoding among several runs of the program, each of which is a decoder.c. destination.c appends
 * what they send to a column, through cast.c if the user named another type for it.
 */
#pragma once

#include "ingest/import.h"

bool arrow_is_parquet(const char *head, size_t length);
bool arrow_is_ipc(const char *head, size_t length);
bool arrow_read_parquet(struct import *import);
bool arrow_read_ipc(struct import *import);
