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

bool destination_open(struct arrow_destination *column, const struct arrow_field *field,
                      enum dtype dtype, struct column_folder *folder, struct error *error);
bool destination_append(struct arrow_destination *column, const struct arrow_piece *piece,
                        struct error *error);
bool destination_finish(struct arrow_destination *column, struct column *finished,
                        struct error *error);
void destination_close(struct arrow_destination *column);
