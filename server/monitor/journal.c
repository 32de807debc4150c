#include "monitor/journal.h"

#include "base/clock.h"

/* Commits are slower than a change a microsecond, so an earlier run's numbers are all lower. */
void journal_init(struct journal *journal)
{
    journal->oldest = journal->latest = (uint64_t)clock_wall_us();
}

void journal_append(struct journal *journal, const struct job_change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        journal->entries[journal->latest++ % JOURNAL_ENTRIES] = (struct journal_entry){
            .job_id = changes[i].id, .kind = changes[i].kind, .status = changes[i].to};
    if (journal->latest - journal->oldest > JOURNAL_ENTRIES)
        journal->oldest = journal->latest - JOURNAL_ENTRIES;
}

bool journal_holds(const struct journal *journal, uint64_t position)
{
    return journal->oldest <= position && position <= journal->latest;
}

size_t journal_read(const struct journal *journal, uint64_t position, struct journal_entry *entries,
                    size_t capacity)
{
    size_t count = MIN(journal->latest - position, capacity);
    for (size_t i = 0; i < count; i++)
        entries[i] = journal->entries[(position + i) % JOURNAL_ENTRIES];
    return count;
}
