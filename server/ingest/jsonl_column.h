/* The values under one key of JSON Lines: what type they need, and what each is in that type. */
#pragma once

#include "codecs/json_lines.h"
#include "column/column_writer.h"
#include "ingest/import.h"

struct jsonl_column {
    struct bytes key;

    /* The line on which each was first seen, or 0. */
    uint64_t truth, number, string, nested;
    uint64_t word;     /* a string other than "NaN" and the infinities */
    uint64_t fraction; /* a number that needs a float */
    uint64_t negative, past_int64, past_float64, past_all;
    uint64_t objects_seen; /* up to the last that has this key */

    struct column_info type;
    enum date_order date_order;
    bool seen_time;
    struct column_writer *writer; /* NULL for one that is left out */
    uint64_t rows;
};

/* Each of these is for one reading of the file. */
void jsonl_column_survey(struct jsonl_column *column, const struct json_pair *pair);
bool jsonl_column_survey_time(struct jsonl_column *column, const struct json_pair *pair,
                              struct error *error);
bool jsonl_column_append(struct jsonl_column *column, const struct json_pair *pair,
                         struct error *error);

/*
 * After the survey: the type that changes no value. Warns if that is text only for want of another.
 */
enum dtype jsonl_column_guess(const struct jsonl_column *column, struct import *import);
/* Appends missing values until it has so many rows. */
bool jsonl_column_pad(struct jsonl_column *column, uint64_t rows, struct error *error);
