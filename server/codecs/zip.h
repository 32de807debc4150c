/* Reads the members of a zip archive, through libzip, which checks each one's CRC. */
#pragma once

#include "codecs/stream.h"
#include "column/spool.h"

struct zip_reader;

/* `file` must outlive the reader. */
struct zip_reader *zip_reader_open(const struct spool *file, struct error *error);
uint64_t zip_reader_count(const struct zip_reader *reader);
/* In UTF-8. It lasts as long as the reader. */
const char *zip_reader_name(struct zip_reader *reader, uint64_t index, struct error *error);
/* The stream lasts until the next is asked for. */
struct stream *zip_reader_member(struct zip_reader *reader, uint64_t index, struct error *error);
void zip_reader_close(struct zip_reader *reader);
