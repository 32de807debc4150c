#include "ingest/csv/comment.h"

/* #ff0000 and #N/A are data. So is "# of items,5", where it has a cell for every column. */
bool comment_is_next(const struct delimited *reader, enum choice comments, size_t columns)
{
    if (delimited_peek_byte(reader) != '#')
        return false;
    struct cell line = delimited_peek_line(reader);
    if (comments != CHOICE_OPEN)
        return comments == CHOICE_YES;
    if (line.length > 1 && line.text[1] != ' ' && line.text[1] != '#')
        return false;
    if (columns < 2 || reader->delimiter == DELIMITER_SPACES)
        return true;
    return delimited_count_cells(reader) != columns;
}
