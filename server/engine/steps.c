#include "engine/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "column/reference.h"
#include "engine/output.h"
#include "engine/param.h"

bool steps_begin(struct job *job, size_t count, struct error *error)
{
    struct job *steps = calloc(count, sizeof *steps);
    if (!steps)
        return error_memory(error);
    job->steps = steps;
    job->step_count = 0;
    return true;
}

static bool refers_to(const char *reference, const char *name)
{
    size_t length = strcspn(reference, ":");
    return name && strlen(name) == length && memcmp(name, reference, length) == 0;
}

static struct job *find_step(struct job *steps, const struct job *end, const char *reference)
{
    for (struct job *step = steps; step < end; step++) {
        if (refers_to(reference, step->name))
            return step;
    }
    return NULL;
}

/* The later steps may not have been parsed yet, so it reads their requests. */
bool steps_explain_unknown(const struct job *job, const struct job *step, const struct input *input,
                           struct error *error)
{
    if (!step->place[0] || error->code != ERROR_UNKNOWN_ARRAY)
        return false;
    size_t place = (size_t)(step - job->steps);
    for (const cJSON *later = step->request; later; later = later->next, place++) {
        const char *name = cJSON_GetStringValue(json_member(later, "name"));
        if (refers_to(input->reference, name))
            return error_at(error, ERROR_UNKNOWN_ARRAY, input->field,
                            "%s names \"%.200s\", which is steps[%zu]; a step can read only those "
                            "before it",
                            input->field, name, place);
    }
    return false;
}

static bool name_step(struct job *job, struct job *step, struct error *error)
{
    const char *name = cJSON_GetStringValue(job_field(step, "name"));
    if (name && !reference_check_name(name, error))
        return false;
    const struct job *twin = name ? find_step(job->steps, step, name) : NULL;
    if (twin)
        return error_invalid(error, "name", "%s is called \"%s\" too; give each its own name",
                             twin->place, name);
    step->name = name;
    return true;
}

/* As in a stored table: by name, else by position from 1, or without a choice the only one. */
static struct output *choose_array(struct job *step, const char *choice)
{
    struct output *by_position = NULL;
    int64_t position = 1, arrays = 0;
    if (choice && !reference_parse_id(choice, strlen(choice), "", &position))
        position = 0;
    for (struct output *each = step->outputs; each < step->outputs + step->output_count; each++) {
        if (each->form.is_value)
            continue;
        if (choice && strcmp(each->form.name, choice) == 0)
            return each;
        if (++arrays == position)
            by_position = each;
    }
    return choice || arrays == 1 ? by_position : NULL;
}

static bool refuse_reference(const struct input *input, const struct job *source, bool has_choice,
                             struct error *error)
{
    const char *reference = input->reference;
    struct name_list arrays = {""};
    for (size_t i = 0; i < source->output_count; i++) {
        if (!source->outputs[i].form.is_value)
            name_list_add(&arrays, source->outputs[i].form.name);
    }
    if (!arrays.text[0])
        return error_at(error, ERROR_UNKNOWN_ARRAY, input->field,
                        "\"%.250s\" names no array: that %s makes none", reference,
                        source->kind->name);
    if (has_choice)
        return error_at(error, ERROR_UNKNOWN_ARRAY, input->field,
                        "\"%.250s\" names no array; that step's are: %s", reference, arrays.text);
    return error_invalid(
        error, input->field,
        "\"%s\" is a table, so name one of its arrays, as NAME:OUTPUT; they are: %s", reference,
        arrays.text);
}

static bool tie_inputs(struct job *job, struct job *step, struct error *error)
{
    for (struct input *input = step->inputs; input < step->inputs + step->input_count; input++) {
        const char *reference = input->reference;
        struct job *source = reference ? find_step(job->steps, step, reference) : NULL;
        if (!source)
            continue;
        input->origin = INPUT_STEP;
        if (job_awaits_table(source))
            continue; /* its outputs may depend on that, so the worker ties them */
        const char *colon = strchr(reference, ':');
        input->source = choose_array(source, colon ? colon + 1 : NULL);
        if (!input->source)
            return refuse_reference(input, source, colon, error);
        if (!input->is_unused)
            input->source->last_reader = (size_t)(step - job->steps);
    }
    return true;
}

/* Lists the arrays of an earlier step, and leaves other tables to the whole job's lister. */
struct step_lister {
    struct table_lister lister;
    struct job *job;
};

static bool list_table(struct table_lister *lister, const struct input *table,
                       struct table_listing *listing, struct error *error)
{
    struct job *job = CONTAINER_OF(lister, struct step_lister, lister)->job;
    const struct job *source = find_step(job->steps, job_last_step(job), table->reference);
    if (!source)
        return job->lister->list(job->lister, table, listing, error) ||
               steps_explain_unknown(job, job_last_step(job), table, error);
    listing->is_pending = job_awaits_table(source);
    for (size_t i = 0; i < source->output_count && !listing->is_pending; i++) {
        const struct output_form *form = &source->outputs[i].form;
        if (!form->is_value)
            bytes_append(&listing->names, form->name, strlen(form->name) + 1);
    }
    return true;
}

static const struct kind *kind_of_step(const struct job *job, const cJSON *request,
                                       struct error *error)
{
    const struct kind *kind = job->find_kind(request, error);
    if (kind != job->kind)
        return kind;
    error_fill(error, ERROR_INVALID_REQUEST, "kind",
               "a step cannot be a %s; put its steps here in its place", kind->name);
    return NULL;
}

bool steps_add(struct job *job, const cJSON *request, struct error *error)
{
    struct job *step = &job->steps[job->step_count];
    struct step_lister earlier = {.lister.list = list_table, .job = job};
    *step = (struct job){
        .lister = &earlier.lister,
        .kind = kind_of_step(job, request, error),
        .request = request,
        .destination = job->destination,
    };
    snprintf(step->place, sizeof step->place, "steps[%u]", (uint8_t)job->step_count++);
    bool parsed = job_parse_step(step, error);
    step->lister = NULL;
    if (parsed && name_step(job, step, error) && tie_inputs(job, step, error))
        return true;
    return job_blame_step(step, error);
}

bool steps_want_output(struct job *step, const char *name)
{
    bool is_last = !step->place[0] || !step->request->next;
    return is_last || CONTAINER_OF(output_form(step, name), struct output, form)->last_reader > 0;
}

/* Tells the reader of a planned step what can be said of its array. */
static void foresee_input(struct input *input)
{
    const struct output_form *form = &input->source->form;
    if (!input->source->is_foreseen || form->has_unsettled_type)
        return;
    bool has_length = form->as_long_as && form->as_long_as->known >= KNOWN_LENGTH;
    input->known = has_length ? KNOWN_LENGTH : KNOWN_TYPE;
    input->info = output_type(form);
    input->info.rows = has_length ? form->as_long_as->info.rows : 1;
    input->info.sorted = true;
}

static bool knows_types(const struct job *step)
{
    for (size_t i = 0; i < step->input_count; i++) {
        if (step->inputs[i].known < KNOWN_TYPE)
            return false;
    }
    return true;
}

bool steps_foresee(struct job *job, struct error *error)
{
    for (struct job *step = job->steps; step < job->steps + job->step_count; step++) {
        for (size_t i = 0; i < step->input_count; i++) {
            if (step->inputs[i].source)
                foresee_input(&step->inputs[i]);
        }
        if (!knows_types(step))
            continue;
        if (!job_plan(step, error))
            return job_blame_step(step, error);
        for (size_t i = 0; i < step->output_count; i++)
            step->outputs[i].is_foreseen = true;
    }
    return true;
}
