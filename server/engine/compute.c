#include "engine/compute.h"

#include "engine/intermediate.h"
#include "engine/results.h"

/* Lets a step's plan look into an intermediate that is on the device. */
struct step_opener {
    struct input_opener opener;
    struct run *run;
};

static bool open_by_spilling(struct input_opener *opener, struct input *input, struct error *error)
{
    struct run *run = CONTAINER_OF(opener, struct step_opener, opener)->run;
    if (intermediate_spill(run, input->intermediate))
        return true;
    *error = run->error;
    return false;
}

static const void *peek(struct input_opener *opener, struct input *input, uint64_t rows)
{
    return input_rows(CONTAINER_OF(opener, struct step_opener, opener)->run, input, 0, rows);
}

/* Only now is all known of what the earlier steps have made. */
static bool plan_step(struct run *run, struct job *step)
{
    struct step_opener earlier = {.opener = {.open = open_by_spilling, .peek = peek}, .run = run};
    for (struct input *input = step->inputs; input < step->inputs + step->input_count; input++) {
        if (input->origin != INPUT_STEP || input->is_unused)
            continue;
        input->intermediate = input->source->intermediate;
        input->info = input->intermediate->info;
        input->known = KNOWN_ALL;
        input->words = (struct dictionary){0};
        input->opener = &earlier.opener;
    }
    struct error refusal;
    if (!job_plan(step, &refusal))
        run->error = refusal;
    for (size_t i = 0; i < step->input_count; i++)
        step->inputs[i].opener = NULL;
    return run_ok(run);
}

/* A part's one output is its partial result. */
static void run_part(struct run *run, struct job *job, const struct compute_order *order)
{
    job->output_count = 0;
    output_declare(job, (struct output_form){.name = "partial", .dtype = DTYPE_UINT8});
    if (!job->error.code)
        job->kind->run_part(run, job, order->part, order->parts);
}

static void call_kind(struct run *run, const struct compute_order *order, struct job **steps,
                      size_t count)
{
    struct job *step = steps[0];
    if (order->partials)
        step->kind->merge(run, step, order->partials, order->parts);
    else if (order->parts)
        run_part(run, step, order);
    else if (step->batch_key)
        step->kind->run_batch(run, steps, count);
    else
        step->kind->run(run, step);
}

/* Runs one step of `job`, or a whole batch. */
static bool run_step(struct compute_order *order, const struct job *job, struct job **steps,
                     size_t count)
{
    bool is_last = steps[0] == job_last_step(job);
    for (size_t i = 0; i < count; i++)
        steps[i]->destination = (struct destination){
            .folder = order->folder,
            .stores = is_last && order->stores,
            .digests = is_last && order->digests,
        };

    struct run run;
    if (run_begin(&run, order->device, order->turn)) {
        double done = (double)(steps[0] - job->steps), all = (double)job->step_count;
        run.skips_builds = order->skips_builds;
        run_enter_stage(&run, run.stage, done / all, (done + 1) / all);
        if (run_checkpoint(&run, 0) && (!job_is_pipeline(job) || plan_step(&run, steps[0])))
            call_kind(&run, order, steps, count);
        for (size_t i = 0; i < count && run_ok(&run); i++) {
            if (!steps[i]->error.code)
                results_finish(&run, steps[i]);
        }
        run_end(&run);
    }

    run_timings_add(&order->timings, &run.timings);
    order->lacks_program = run.lacks_program;
    for (size_t i = 0; i < count; i++) {
        steps[i]->runs++;
        steps[i]->compute_ms += run.timings.compute;
        if (!run_ok(&run) && !steps[i]->error.code)
            steps[i]->error = run.error;
    }
    return run_ok(&run);
}

static void free_spent_inputs(struct job *job, size_t index, struct device *device)
{
    struct job *step = &job->steps[index];
    for (struct input *input = step->inputs; input < step->inputs + step->input_count; input++) {
        input->intermediate = NULL;
        if (input->source && input->source->last_reader == index) {
            intermediate_free(input->source->intermediate, device);
            input->source->intermediate = NULL;
        }
    }
}

static bool run_pipeline(struct compute_order *order, struct job *job)
{
    for (size_t i = 0; i < job->step_count; i++) {
        struct job *step = &job->steps[i];
        run_step(order, job, &step, 1);
        free_spent_inputs(job, i, order->device);
        if (step->error.code) {
            job->error = step->error;
            results_clear(job, order->device, false);
            return job_blame_step(step, &job->error);
        }
    }
    return true;
}

bool compute_jobs(struct compute_order *order, struct job **jobs, size_t count)
{
    order->timings = (struct run_timings){0};
    for (size_t i = 0; i < count; i++)
        results_clear(jobs[i], order->device, false);
    if (job_is_pipeline(jobs[0]))
        return run_pipeline(order, jobs[0]);
    return run_step(order, jobs[0], jobs, count);
}

void compute_print_steps(const struct job *job, struct bytes *out)
{
    for (size_t i = 0; i < job->step_count; i++) {
        const struct job *step = &job->steps[i];
        bytes_puts(out, i > 0 ? ",{\"name\":" : "[{\"name\":");
        json_put_string(out, step->name);
        bytes_printf(out, ",\"kind\":\"%s\",\"algorithm\":", step->kind->name);
        json_put_string(out, step->algorithm);
        if (step->runs > 0)
            bytes_printf(out, ",\"compute_ms\":%.4f}", step->compute_ms / step->runs);
        else
            bytes_puts(out, ",\"compute_ms\":null}");
    }
    bytes_putc(out, ']');
}
