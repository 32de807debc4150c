/*
 * The inputs of a job that name local files. Each file goes up once and without a name, so that it
 * replaces nobody's array, and is then attached to the job, so that it goes when the job does.
 */
#pragma once

#include "session.h"

/* Start from {0}. */
struct locals {
    struct local *inputs;
    size_t count;
};

/* The longest start of the text that is a file and ends at a colon or the end; else NULL. */
char *locals_find_file(const char *text);
/* Notes a string of the job if it is FILE or FILE:COLUMN. Any other is left to the daemon. */
void locals_note(struct locals *locals, cJSON *input);
bool locals_include(const struct locals *locals, const char *file);
/* Uploads the files, and puts their ids in the job. */
enum outcome locals_upload(struct session *session, struct locals *locals,
                           const struct bytes *query);
/* Attaches the uploads to the job with this record, or deletes them if there is none. */
void locals_hand_over(struct session *session, const struct locals *locals, const cJSON *record);
void locals_free(struct locals *locals);
