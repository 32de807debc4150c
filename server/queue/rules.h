/*
 * The scheduler's rules, all of them. dispatch.c applies those that choose a device, rules.c those
 * that give it a task, device/turns.c those that share it between its tasks, and settle.c those for
 * mishaps. tests/api/test_scheduling.py checks them on random histories.
 *
 * A job is short or long, by its plan. A task is one job, one part of a split job, or a batch of
 * short ones of one priority. It is active unless it is waiting for the compiler or the disk.
 *
 * Starting
 *   1. Jobs start by priority, and then by age, among those that the next rules admit.
 *   2. Nothing starts on a device where a more urgent task is active.
 *   3. Of tasks as urgent as itself, a long job starts beside no active long one. A short one
 *      starts beside any long one, and beside one active task of its own sort: one is computed
 *      while the other is committed. A few lone jobs that have proved not to be short do not count.
 *   4. A task that waits holds up nobody, as long as few enough are waiting. A device has one part
 *      of a split job at a time, and that does hold up the younger long jobs of its priority.
 *   5. A CPU leaves to the GPUs any job that they could run. It takes only parts of split jobs,
 *      which a GPU with nothing left takes over, and batches that would share a GPU with long jobs.
 *   6. Between devices, the less busy wins, then a GPU, then the one that holds more of the inputs.
 *
 * Sharing a device, at each checkpoint
 *   7. The most urgent active task computes. Among long ones that is the oldest, and among short
 *      ones the one that has had least, with a head start for batches; but the oldest keeps half
 *      of their time.
 *   8. Short tasks pass an equally urgent long one, but only while they have had no more of the
 *      device than it has.
 *   9. The compiler builds for the most urgent task that waits, and then the oldest. A batch that
 *      lacks some programs answers what it can, and the rest go on as a new task. So do the
 *      rest of a batch that has had half of its jobs cancelled.
 *
 * Memory
 *  10. A task has all the memory that older ones do not hold. It waits for what younger ones hold,
 *      and sends back any of those that is long, and less urgent or else equally so and not
 *      writing its outputs.
 *  11. A long task does not begin while one ahead of it waits with over a quarter of the memory.
 *  12. A job that ran short beside older tasks begins again once the short ones ahead of it have
 *      ended, or had seconds of the device. Failing that it is queued again, for a device without
 *      long tasks. Until then, long jobs behind it start only where they interrupt another. If it
 *      runs short by itself, it fails.
 *
 * Crashes
 *  13. The tasks of a lost worker are queued again. The crash counts against a job only if that
 *      alone was at work, and the third that counts fails it.
 *  14. Batches that may be to blame are broken up. From its third attempt, a job keeps the device
 *      while it waits, so that a crash has one cause.
 */
#pragma once

#include "queue/assignment.h"

/* Those that are up, and that a job's `device` admits. */
unsigned rules_count_runners(const struct scheduler *scheduler, const char *spec, bool only_gpus);
/* `is_held_back` says that rule 12 keeps an earlier job waiting for this runner. */
bool rules_admit(const struct scheduler *scheduler, const struct runner *runner,
                 const struct ready_job *job, bool is_held_back);
struct turn_terms rules_terms(const struct ready_job *job);
/* When a task proves not to be short, for rule 3; INFINITY if it never does. */
double rules_overdue_at(const struct assignment *assignment);
/* How busy a runner is, in no unit. */
unsigned rules_load(const struct scheduler *scheduler, const struct runner *runner);
/* The part of its device's time, from 0 to 1, that a task can now count on. */
double rules_share(const struct scheduler *scheduler, const struct assignment *assignment);
