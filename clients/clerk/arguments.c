/*
 * The fields of a job are known only once the daemon has been asked, and its address is itself a
 * flag. So parsing needs no table of flags: a flag's value is what follows its `=`, or else the
 * next word, unless that is a flag too.
 */
#include "arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "codecs/number.h"

static const char *const switches[] = {"help", "version", "json", "wait"};

/* NULL for a word that is no flag, such as -5 or a lone dash. */
static const char *flag_name(const char *word)
{
    if (strcmp(word, "-o") == 0)
        return "save";
    if (strcmp(word, "-h") == 0)
        return "help";
    return strncmp(word, "--", 2) == 0 ? word + 2 : NULL;
}

static bool is_switch(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        if (strcmp(name, switches[i]) == 0)
            return true;
    }
    return false;
}

static void replace_all(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text = to;
}

static void add_operand(struct arguments *arguments, const char *word)
{
    if (!arguments->command)
        arguments->command = word;
    else
        arguments->operands[arguments->operand_count++] = word;
}

void arguments_parse(struct arguments *arguments, int argc, char **argv)
{
    *arguments = (struct arguments){
        .operands = must(calloc(argc + 2, sizeof(char *))),
        .flags = must(calloc(argc + 1, sizeof(struct flag))),
    };
    for (int i = 1; i < argc; i++) {
        const char *name = flag_name(argv[i]);
        if (!name) {
            add_operand(arguments, argv[i]);
            continue;
        }
        size_t length = strcspn(name, "=");
        struct flag *flag = &arguments->flags[arguments->count++];
        flag->name = must(strndup(name, length));
        replace_all(flag->name, '-', '_');
        if (name[length])
            flag->value = name + length + 1;
        else if (!is_switch(name) && i + 1 < argc && !flag_name(argv[i + 1]))
            flag->value = argv[++i];
    }
}

void arguments_free(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        free(arguments->flags[i].name);
    free(arguments->flags);
    free(arguments->operands);
}

const struct flag *arguments_take(struct arguments *arguments, const char *name)
{
    for (size_t i = 0; i < arguments->count; i++) {
        struct flag *flag = &arguments->flags[i];
        if (!flag->taken && strcmp(flag->name, name) == 0 && !(flag->value && is_switch(name))) {
            flag->taken = true;
            return flag;
        }
    }
    return NULL;
}

enum outcome arguments_text(struct arguments *arguments, const char *name, const char **value)
{
    const struct flag *flag = arguments_take(arguments, name);
    if (!flag)
        return OUTCOME_OK;
    if (!flag->value || !flag->value[0])
        return complain(OUTCOME_REFUSED, "%s needs a value", arguments_spell(name).text);
    *value = flag->value;
    if (arguments_take(arguments, name))
        return complain(OUTCOME_REFUSED, "%s may be given only once", arguments_spell(name).text);
    return OUTCOME_OK;
}

enum outcome arguments_count(struct arguments *arguments, const char *name, uint64_t *value)
{
    const char *text = NULL;
    union scalar number;
    enum outcome outcome = arguments_text(arguments, name, &text);
    if (outcome || !text)
        return outcome;
    if (!number_scan_as(text, strlen(text), '.', DTYPE_UINT64, &number))
        return complain(OUTCOME_REFUSED, "%s takes a whole number, 0 or more",
                        arguments_spell(name).text);
    *value = number.u;
    return OUTCOME_OK;
}

enum outcome arguments_finish(const struct arguments *arguments, const char *topic)
{
    for (size_t i = 0; i < arguments->count; i++) {
        const struct flag *flag = &arguments->flags[i];
        if (flag->taken)
            continue;
        if (flag->value && is_switch(flag->name))
            return complain(OUTCOME_REFUSED, "--%s takes no value", flag->name);
        return complain(OUTCOME_REFUSED, "%s does not go here; see `clerk %s --help`",
                        arguments_spell(flag->name).text, topic);
    }
    return OUTCOME_OK;
}

struct spelling arguments_spell(const char *name)
{
    struct spelling spelling;
    snprintf(spelling.text, sizeof spelling.text, "--%s", name);
    replace_all(spelling.text, '_', '-');
    return spelling;
}
