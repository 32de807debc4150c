/* A run of clerkd-arrow that reads an upload. Whatever becomes of it is that upload's error. */
#pragma once

#include "codecs/arrow_process.h"
#include "codecs/arrow_wire.h"
#include "ingest/ingest.h"

/* Start from {0}. */
struct decoder {
    struct arrow_process process;
    struct arrow_patience patience;
    const struct ingest_request *request;
    const char *format;
    struct bytes room;
};

bool decoder_start(struct decoder *decoder, const struct ingest_request *request,
                   const char *format, int file, struct error *error);
void decoder_stop(struct decoder *decoder);

/* The caller frees `fields`. */
bool decoder_describe(struct decoder *decoder, uint64_t max_rows, struct arrow_table *table,
                      struct arrow_field **fields, struct error *error);
bool decoder_ask(struct decoder *decoder, uint32_t part, const struct arrow_choice *choices,
                 uint32_t count, struct error *error);
/* Gives an ARROW_PIECE, which lasts until the next call, or at last ARROW_DONE. */
bool decoder_next(struct decoder *decoder, struct arrow_piece *piece, struct error *error);
