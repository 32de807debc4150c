#include "queue/assignment.h"

#include <stdlib.h>

void assignment_recall(struct assignment *assignment)
{
    if (assignment->state != ASSIGNMENT_SENT || assignment->recalled)
        return;
    assignment->runner->abandon(assignment->runner, assignment->task_id);
    assignment->recalled = true;
}

void assignment_abandon(struct assignment *assignment)
{
    assignment_recall(assignment);
    assignment->abandoned = true;
}

/* A remote worker drops a recalled task whole, where a local one answers what it had finished. */
bool assignment_defers(const struct assignment *assignment, size_t index)
{
    if (assignment->state == ASSIGNMENT_LOST)
        return assignment->recalled;
    const struct outcome *outcome = &assignment->answer.report.outcomes[index];
    return outcome->is_deferred || (assignment->recalled && outcome->code == ERROR_CANCELLED);
}

void assignment_free(struct scheduler *scheduler, struct assignment *assignment)
{
    const struct report *report = &assignment->answer.report;
    if (assignment->state == ASSIGNMENT_LOST)
        store_remove_files(scheduler->store, assignment->task_id, TASK_FILES);
    for (uint32_t i = 0; i < report->outcome_count; i++) {
        const struct outcome *outcome = &report->outcomes[i];
        for (uint32_t j = 0; j < outcome->output_count && !assignment->jobs[i].published; j++)
            column_remove_file(store_folder(scheduler->store), outcome->outputs[j].info.file);
    }
    message_free(&assignment->answer);
    bytes_free(&assignment->encoded);
    free(assignment);
}

static bool is_recent(const struct runner *runner, uint64_t file)
{
    size_t at = MIN(runner->recent_count, RUNNER_RECENT_FILES);
    while (at > 0 && runner->recent_files[at - 1] != file)
        at--;
    return at > 0;
}

void runner_note_files(struct runner *runner, const struct named_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t file = columns[i].info.file;
        if (file && !is_recent(runner, file))
            runner->recent_files[runner->recent_count++ % RUNNER_RECENT_FILES] = file;
    }
}
