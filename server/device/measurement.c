#include "device/measurement.h"

#include <stdio.h>
#include <string.h>

#include "device/program.h"

enum {
    NAME_SIZE = 64
};

static void name_file(const struct program *program, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s.measured", program->key);
}

bool measurement_load(struct run *run, struct program *program, void *data, size_t size)
{
    if (!run_ok(run))
        return false;
    if (program->measurement.length == 0) {
        char name[NAME_SIZE];
        name_file(program, name);
        disk_cache_read(run->device, name, &program->measurement);
    }
    if (program->measurement.length != size)
        return false;
    memcpy(data, program->measurement.data, size);
    return true;
}

void measurement_save(struct run *run, struct program *program, const void *data, size_t size)
{
    char name[NAME_SIZE];
    if (!run_ok(run))
        return;
    name_file(program, name);
    disk_cache_write(run->device, name, data, size);
    bytes_free(&program->measurement);
    bytes_append(&program->measurement, data, size);
}
