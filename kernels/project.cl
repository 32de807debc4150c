/*
 * Works out users' expressions for rows of lib/row.cl. The host defines WHERE, and EACH_OUTPUT(X),
 * which is X(n, type) for each expression whose values are wanted.
 */
#include "lib/tile.cl"

static inline bool row_is_kept(size_t index, COLUMNS)
{
    struct row row = row_at(index, PASS_COLUMNS);
    return WHERE;
}

#define ROW_MATCHES row_is_kept(row, PASS_COLUMNS)
#include "lib/mark_rows.cl"

#define OUTPUT_PARAMETERS(n, type) global void *restrict output##n, global uchar *restrict has##n,
#define STORE(n, type) \
    if (output##n)     \
        value_store(output##n, has##n, type, i, VALUE_##n);

/*
 * Fills the outputs that are not null, for each row of the selection that is among the `rows` from
 * `first`. Without a selection, it does so for all of those.
 */
kernel void compute(global const uint *restrict selection, ulong count, ulong first, ulong rows,
                    EACH_OUTPUT(OUTPUT_PARAMETERS) COLUMNS)
{
    EACH_OWN_ROW(i, count)
    {
        size_t index = selection ? selection[i] - first : i;
        if (index < rows) {
            struct row row = row_at(index, PASS_COLUMNS);
            EACH_OUTPUT(STORE)
        }
    }
}
