#include "column/validity_writer.h"

static bool fill_to(struct validity_writer *writer, uint64_t end, bool present, struct error *error)
{
    while (writer->rows < end) {
        uint64_t used = writer->rows % 64, count = MIN(end - writer->rows, 64 - used);
        if (present)
            writer->last_word |= UINT64_MAX >> (64 - count) << used;
        writer->rows += count;
        if (writer->rows % 64 > 0)
            break;
        if (!spool_append(&writer->words, &writer->last_word, sizeof writer->last_word, error))
            return false;
        writer->last_word = 0;
    }
    return true;
}

bool validity_writer_skip(struct validity_writer *writer, uint64_t first, uint64_t count,
                          struct error *error)
{
    return fill_to(writer, first, true, error) && fill_to(writer, first + count, false, error);
}

bool validity_writer_finish(struct validity_writer *writer, uint64_t rows,
                            struct image_writer *image, struct error *error)
{
    if (!validity_writer_skip(writer, rows, round_up(rows, 64) - rows, error) ||
        !image_writer_pad(image, error))
        return false;
    char piece[16 * KIB];
    for (uint64_t done = 0, size = spool_size(&writer->words); done < size; done += sizeof piece) {
        size_t length = MIN(size - done, sizeof piece);
        if (!spool_read(&writer->words, done, length, piece, error) ||
            !image_writer_append(image, piece, length, error))
            return false;
    }
    return true;
}
