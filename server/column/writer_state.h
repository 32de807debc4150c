/* What the files of the column writer share. */
#pragma once

#include <pthread.h>

#include "column/column_writer.h"
#include "column/image_writer.h"
#include "column/spool.h"
#include "column/validity_writer.h"
#include "column/word_set.h"

enum {
    WAITING_ROWS = 256
};

struct column_writer {
    struct column_info info;
    uint64_t elements;
    union scalar last;
    struct image_writer image;
    struct validity_writer validity;

    struct word_set words;          /* of appended words */
    pthread_rwlock_t words_lock;    /* between adding many of them, and finding them */
    atomic_bool words_recur;        /* most of the last were known */
    uint64_t charged;               /* for those, to the folder's text_held */
    const struct dictionary *given; /* with appended codes */
    uint32_t *codes;                /* by provisional number: first whether used, then the code */
    struct spool rows;

    /* Rows that came one at a time, to be passed on together. */
    size_t waiting_count;
    union {
        union scalar numbers[WAITING_ROWS];
        uint32_t words[WAITING_ROWS];
    } waiting;
};

bool column_put_elements(struct column_writer *writer, const void *elements, size_t count,
                         struct error *error);
bool column_put_missing(struct column_writer *writer, uint64_t rows, struct error *error);
/* Puts the spooled rows under their final codes, and then the dictionary. */
bool column_put_text(struct column_writer *writer, struct error *error);
