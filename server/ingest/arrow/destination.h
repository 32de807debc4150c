/* A column that is being filled with clerkd-arrow's pieces. */
#pragma once

#include "codecs/arrow_wire.h"
#include "ingest/arrow/cast.h"

/* Start from {0}, with the choice's field and the cast's name. */
struct arrow_destination {
    struct arrow_choice choice;
    struct cast cast;
    struct column_writer *writer;
    uint64_t rows;
};

/* A piece whose sizes have been found to agree. */
struct checked_piece {
    size_t rows;
    const uint8_t *present; /* NULL if all are */
    const void *elements;
    const uint32_t *indices; /* NULL if each row has its own word */
    struct dictionary words;

    /* For text that stays text; see column_writer_find_words. */
    struct dictionary used; /* holds `words`, if some were left out */
    uint32_t *numbers, *found;
    bool has_found;
};

bool destination_open(struct arrow_destination *column, const struct arrow_field *field,
                      enum dtype dtype, struct column_folder *folder, struct error *error);

/*
 * These two may run while earlier pieces are appended. The second is optional, and may be repeated.
 */
bool destination_check(const struct arrow_destination *column, const struct arrow_piece *piece,
                       struct checked_piece *checked, struct error *error);
void destination_work_ahead(const struct arrow_destination *column, struct checked_piece *piece);
bool destination_append(struct arrow_destination *column, struct checked_piece *piece,
                        struct error *error);
/* Follows every check, also one that failed. */
void destination_free_piece(struct checked_piece *piece);

bool destination_finish(struct arrow_destination *column, struct column *finished,
                        struct error *error);
void destination_close(struct arrow_destination *column);
