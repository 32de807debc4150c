/*
 * Types are guessed from the first rows, and the whole file is then written on that bet, while
 * every cell is tallied. A column whose guess proves wrong is read once more. So the outcome
 * depends on all the rows, and yet most files are parsed only once.
 */
#include "ingest/csv/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "ingest/csv/header.h"
#include "ingest/csv/pass.h"
#include "ingest/lookalike.h"
#include "ingest/names.h"

#define TRIAL_BYTES (64 * KIB)
#define FINISH_APART_BYTES MIB

struct csv_table {
    struct import *import;
    struct csv_layout layout;
    size_t count, named; /* all the columns, and those up to the last that has a name */
    struct csv_column *columns;
    struct mark_evidence evidence;
    struct text_position data; /* where the rows start */
    struct walk_notes notes;
    bool stored[IMPORT_MAX_COLUMNS];
};

static bool warn_of_stripped_lines(struct import *import)
{
    struct cursor cursor;
    cursor_open(&cursor, &import->text, 0);
    bool ok = cursor_fill(&cursor, import->error);
    if (ok && !strpbrk(cursor.at, "\r\n"))
        import_warn(import, "the text has no line end, and came as curl -d sends it, which strips "
                            "them; send files with curl -T");
    cursor_close(&cursor);
    return ok;
}

/* Names the columns, notes the types that the user gave, and finds where the data starts. */
static bool describe_columns(struct csv_table *table)
{
    struct import *import = table->import;
    if (!import_make_columns(import, table->count))
        return false;
    char **names = import->ingested->names;
    if (!header_read(import, &table->layout, &table->data))
        return false;
    for (size_t i = 0; i < table->count; i++) {
        if (names[i])
            table->named = i + 1;
    }
    if (!names_complete(import))
        return false;
    struct given_dtype dtypes[IMPORT_MAX_COLUMNS];
    if (!names_find_dtypes(import, dtypes))
        return false;
    names_expect_codes(import, dtypes);
    bool all_typed = true, any_marks_missing = false;
    for (size_t i = 0; i < table->count; i++) {
        enum dtype dtype = dtypes[i].given ? dtypes[i].dtype : DTYPE_TEXT;
        table->columns[i] = (struct csv_column){
            .name = names[i],
            .typed = dtypes[i].given,
            .marks_missing = dtype == DTYPE_BOOL || dtype_is_time(dtype) ||
                             (dtype_is_integer(dtype) && dtypes[i].by_column),
            .guess.dtype = dtype,
            .time.dtype = dtype,
        };
        all_typed &= dtypes[i].given;
        any_marks_missing |= table->columns[i].marks_missing;
    }
    table->layout.keeps_empty_rows = all_typed && any_marks_missing;
    return true;
}

static void revise_timestamp(struct csv_column *column)
{
    const struct column_info *needed = &column->tally.timestamp;
    if (needed->time_digits != column->time.time_digits ||
        strcmp(needed->time_zone, column->time.time_zone) != 0)
        conversion_drop_writer(column);
    column->time = *needed;
}

static void revise_date_order(struct csv_column *column)
{
    enum date_order order = tally_guess_date_order(&column->tally);
    if (order != column->date_order)
        conversion_drop_writer(column);
    column->date_order = order;
}

/* Guesses from the tallies, and drops what was written on another guess. */
static void revise_guesses(struct csv_table *table)
{
    char decimal = table->import->options.decimal;
    table->evidence = (struct mark_evidence){.given = decimal};
    for (size_t i = 0; i < table->count; i++)
        tally_give_evidence(&table->columns[i].tally, &table->evidence);
    for (size_t i = 0; i < table->count; i++) {
        struct guess old = table->columns[i].guess;
        struct guess new = tally_guess(&table->columns[i].tally, &table->evidence);
        if (table->columns[i].typed)
            new.dtype = old.dtype;
        if (decimal)
            new.mark = decimal == ',' ? MARK_COMMA : MARK_POINT;
        if (new.dtype != old.dtype || (new.mark != old.mark &&new.dtype != DTYPE_TEXT))
            conversion_drop_writer(&table->columns[i]);
        table->columns[i].guess = new;
        if (dtype_is_time(new.dtype))
            revise_date_order(&table->columns[i]);
        if (new.dtype == DTYPE_TIMESTAMP)
            revise_timestamp(&table->columns[i]);
    }
}

/* A delimiter at the end of every line makes a last column with neither name nor content. */
static void drop_empty_columns(struct csv_table *table)
{
    struct ingested *ingested = table->import->ingested;
    while (ingested->count > MAX(table->named, 1)) {
        struct csv_column *last = &table->columns[ingested->count - 1];
        if (last->tally.has_content)
            return;
        conversion_drop_writer(last);
        free(ingested->names[--ingested->count]);
    }
}

static bool explain_guesses(struct csv_table *table)
{
    struct tally_context context = {.evidence = &table->evidence,
                                    .delimiter = table->layout.delimiter,
                                    .has_header = table->layout.has_header,
                                    .first_row_line = table->notes.first_row_line};
    for (size_t i = 0; i < table->import->ingested->count; i++) {
        const struct csv_column *column = &table->columns[i];
        if (!tally_check_dates(&column->tally, column->name, table->import->error))
            return false;
        if (column->typed && !dtype_is_number(column->guess.dtype))
            continue;
        if (!tally_explain(&table->columns[i].tally, &context, column->name, column->typed,
                           table->import))
            return false;
    }
    return true;
}

/* Opens a writer for each column that is not stored yet. */
static bool open_writers(struct csv_table *table)
{
    struct import *import = table->import;
    for (size_t i = 0; i < import->ingested->count; i++) {
        struct csv_column *column = &table->columns[i];
        if (table->stored[i])
            continue;
        struct column_info type = column->time;
        type.dtype = column->guess.dtype;
        column->writer = column_writer_open_as(import->request->folder, &type, import->error);
        if (!column->writer)
            return false;
    }
    return true;
}

static bool finish_writer(void *context, size_t index, unsigned thread, struct error *error)
{
    (void)thread;
    struct csv_table *table = context;
    struct column_writer *writer = table->columns[index].writer;
    if (!writer)
        return true;
    table->columns[index].writer = NULL;
    table->stored[index] = true;
    return column_writer_finish(writer, &table->import->ingested->columns[index], error);
}

/* Stores each column that still has its writer. */
static bool finish_writers(struct csv_table *table)
{
    struct import *import = table->import;
    if (spool_size(&import->text) >= FINISH_APART_BYTES)
        return parallel_for(import->ingested->count, finish_writer, table, import->error);
    for (size_t i = 0; i < import->ingested->count; i++) {
        if (!finish_writer(table, i, 0, import->error))
            return false;
    }
    return true;
}

static struct csv_pass begin_pass(struct csv_table *table, bool tallies)
{
    for (size_t i = 0; i < table->count; i++) {
        table->columns[i].misfit.line = 0;
        if (tallies)
            tally_start(&table->columns[i].tally, &table->import->options);
    }
    return (struct csv_pass){.import = table->import,
                             .layout = &table->layout,
                             .columns = table->columns,
                             .tallies = tallies,
                             .position = table->data};
}

static bool guess_from_first_rows(struct csv_table *table)
{
    struct csv_pass pass = begin_pass(table, true);
    if (!pass_read_some(&pass, TRIAL_BYTES))
        return false;
    revise_guesses(table);
    return true;
}

static bool store_right_guesses(struct csv_table *table)
{
    struct csv_pass pass = begin_pass(table, true);
    if (!open_writers(table) || !pass_read_all(&pass))
        return false;
    table->notes = pass.notes;
    revise_guesses(table);
    drop_empty_columns(table);
    if (!explain_guesses(table))
        return false;
    return finish_writers(table);
}

static bool store_the_rest(struct csv_table *table)
{
    if (!memchr(table->stored, false, table->import->ingested->count))
        return true;
    struct csv_pass pass = begin_pass(table, false);
    if (!open_writers(table) || !pass_read_all(&pass))
        return false;
    const struct csv_column *refused = conversion_find_misfit(table->columns, table->count);
    if (refused)
        return conversion_refuse(refused, &table->layout, table->import->error);
    return finish_writers(table);
}

/* Such a column is all NaN, unless text is appended to it, or it to text. */
static void mark_blank_columns(const struct csv_table *table)
{
    struct ingested *ingested = table->import->ingested;
    for (size_t i = 0; i < ingested->count; i++) {
        struct column_info *info = &ingested->columns[i].info;
        if (!table->columns[i].typed && !table->columns[i].tally.has_content)
            info->keeps_blanks = info->dtype == DTYPE_FLOAT64;
    }
}

static bool uses_decimal_comma(const struct csv_table *table)
{
    for (size_t i = 0; i < table->import->ingested->count; i++) {
        struct guess guess = table->columns[i].guess;
        if (guess.mark == MARK_COMMA && guess.dtype != DTYPE_TEXT &&
            table->columns[i].tally.readings[MARK_COMMA].has_floats)
            return true;
    }
    return table->import->options.decimal == ',';
}

static void report_guesses(const struct csv_table *table)
{
    struct import *import = table->import;
    const struct csv_layout *layout = &table->layout;
    char delimiter[] = {layout->delimiter, '\0'};
    bool comma = uses_decimal_comma(table);
    import_report(import, "delimiter", layout->delimiter == DELIMITER_NONE ? NULL : delimiter);
    import_report(import, "decimal", comma ? "," : ".");
    bytes_printf(&import->ingested->report, "\"header\":%s,\"skipped_lines\":%" PRIu64 ",",
                 layout->has_header ? "true" : "false", layout->skipped_lines);
    if (comma && !table->evidence.given && layout->delimiter == DELIMITER_NONE)
        import_warn(import, "the commas were taken as decimal marks; if they are delimiters, add "
                            "delimiter=comma");
}

static void warn_of_odd_rows(const struct csv_table *table)
{
    struct import *import = table->import;
    const struct walk_notes *notes = &table->notes;
    bool dropped = table->layout.drops_repeats;
    if (notes->repeats > 0)
        import_warn(import,
                    "lines that repeat the header were %s (%" PRIu64
                    ", the first being line %" PRIu64 "); %s",
                    dropped ? "left out" : "read as data", notes->repeats, notes->first_repeat_line,
                    dropped ? "if they are data, add header=false"
                            : "if files were joined, remove them");
    /* Where other cells hold line ends too, the quotes are meant. */
    if (notes->swallowers > 0 && notes->swallowers == notes->tall_cells &&
        import->options.quotes == CHOICE_OPEN)
        import_warn(import,
                    "a quote (\") on line %" PRIu64
                    " opens a cell that takes in the rows below it; "
                    "if quotes are ordinary text here, such as ditto marks, add quotes=false",
                    notes->first_swallower_line);
    if (notes->comments > 0 && import->options.comments == CHOICE_OPEN)
        import_warn(import,
                    "lines that start with # were left out as comments (%" PRIu64
                    ", the first being line %" PRIu64 "); if they are data, add comments=false",
                    notes->comments, notes->first_comment_line);
    uint64_t inner_empty_rows = notes->empty_above_last - notes->empty_above_first;
    if (inner_empty_rows > 0 && !import->ingested->is_table)
        import_warn(import,
                    "empty lines between the values were left out (%" PRIu64
                    "); to keep a missing number's place, write NA",
                    inner_empty_rows);
    if (notes->total_line && import->ingested->is_table)
        import_warn(import,
                    "line %" PRIu64 " looks like a row of totals, and was read as data; "
                    "remove it, or sums will count everything twice",
                    notes->total_line);
    if (notes->rows == 0)
        import_warn(import, "the file has no rows of data");
}

static bool locate_lookalikes(void *context, struct lookalike *pairs)
{
    const struct csv_table *table = context;
    struct csv_walk walk;
    struct text_stretch stretch = {.text = &table->import->text,
                                   .layout = &table->layout,
                                   .from = table->data,
                                   .until = UINT64_MAX};
    walk_open(&walk, &stretch, table->import->error);
    while (walk_next(&walk)) {
        if (walk.column >= table->import->ingested->count)
            continue;
        struct lookalike *pair = &pairs[walk.column];
        for (size_t i = 0; pair->found && i < 2; i++) {
            const struct bytes *word = &pair->spellings[i];
            if (!pair->lines[i] &&
                dictionary_compare(word->data, word->length, walk.cell.text, walk.cell.length) == 0)
                pair->lines[i] = walk.line;
        }
    }
    return walk_close(&walk);
}

static bool read_table(struct csv_table *table)
{
    struct ingested *ingested = table->import->ingested;
    if (!describe_columns(table))
        return false;
    if (!guess_from_first_rows(table))
        return false;
    if (!store_right_guesses(table))
        return false;
    if (!store_the_rest(table))
        return false;
    mark_blank_columns(table);
    ingested->is_table = ingested->count > 1;
    report_guesses(table);
    warn_of_odd_rows(table);
    if (!lookalike_check(table->import, locate_lookalikes, table))
        return false;
    if (!ingested->is_table && table->named == 0) {
        free(ingested->names[0]);
        ingested->names[0] = NULL;
    }
    return true;
}

bool csv_read(struct import *import)
{
    struct csv_table table = {.import = import};
    if (import->request->form_encoded && !warn_of_stripped_lines(import))
        return false;
    if (!layout_guess(import, &table.layout))
        return false;
    table.count = layout_columns(&table.layout);
    if (table.count > IMPORT_MAX_COLUMNS)
        return walk_refuse_wide(import->error);

    table.columns = calloc(table.count, sizeof *table.columns);
    if (!table.columns)
        return error_memory(import->error);
    bool ok = read_table(&table);
    for (size_t i = 0; i < table.count; i++)
        conversion_drop_writer(&table.columns[i]);
    free(table.columns);
    return ok;
}
