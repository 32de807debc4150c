/* Assembles programs from the embedded kernels, and builds them or loads them from disk. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/embedded.h"
#include "base/log.h"
#include "device/program.h"

enum {
    MAX_INCLUDES = 32
};

struct assembly {
    struct bytes source;
    size_t include_count;
    const struct embedded *includes[MAX_INCLUDES];
};

static bool assemble(struct assembly *assembly, const char *text, struct error *error);

static bool include(struct assembly *assembly, const char *name, struct error *error)
{
    char path[128];
    snprintf(path, sizeof path, "kernels/%.*s", (int)strcspn(name, "\"\n"), name);
    const struct embedded *file = embedded_find(path);
    if (!file || assembly->include_count == MAX_INCLUDES)
        return error_set(error, ERROR_INTERNAL, "cannot include %s", path);
    for (size_t i = 0; i < assembly->include_count; i++) {
        if (assembly->includes[i] == file)
            return true;
    }
    assembly->includes[assembly->include_count++] = file;
    return assemble(assembly, file->data, error);
}

static bool assemble(struct assembly *assembly, const char *text, struct error *error)
{
    static const char directive[] = "#include \"";
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        if (strncmp(line, directive, strlen(directive)) != 0)
            bytes_append(&assembly->source, line, length);
        else if (!include(assembly, line + strlen(directive), error))
            return false;
        bytes_putc(&assembly->source, '\n');
        line += length + (line[length] == '\n');
    }
    return bytes_check(&assembly->source, error);
}

static bool report_build_failure(struct device *device, cl_program program, struct error *error)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = calloc(size + 1, 1);
    if (!text)
        return error_memory(error);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    log_error("a program did not build: %s", text);
    error_fill(error, ERROR_DEVICE, "", "the driver could not build a program: %s", text);
    free(text);
    return false;
}

static cl_program compile(struct device *device, const char *source, struct error *error)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_check(status, "create a program", error))
        return NULL;
    if (clBuildProgram(program, 1, &device->id, "-cl-std=CL1.2 -w", NULL, NULL) == CL_SUCCESS)
        return program;
    report_build_failure(device, program, error);
    clReleaseProgram(program);
    return NULL;
}

static cl_program load_binary(struct device *device, const char *key)
{
    struct bytes file = {0};
    if (device->driver_caches || !disk_cache_read(device, key, &file))
        return NULL;
    const unsigned char *binary = (unsigned char *)file.data;
    cl_program program = clCreateProgramWithBinary(device->context, 1, &device->id, &file.length,
                                                   &binary, NULL, NULL);
    bytes_free(&file);
    if (!program || clBuildProgram(program, 1, &device->id, "", NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

static void save_binary(struct device *device, const char *key, cl_program program)
{
    size_t size;
    if (device->driver_caches ||
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS)
        return;
    unsigned char *binary = malloc(size);
    if (binary &&
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        disk_cache_write(device, key, binary, size);
    free(binary);
}

static void load_or_compile(struct device *device, const struct bytes *source,
                            struct program *program, struct error *error)
{
    uint64_t seed = XXH3_64bits(device->info.name, strlen(device->info.name));
    seed = XXH3_64bits_withSeed(device->info.driver, strlen(device->info.driver), seed);
    XXH128_hash_t hash = XXH3_128bits_withSeed(source->data, source->length, seed);
    snprintf(program->key, sizeof program->key, "%016" PRIx64 "%016" PRIx64, hash.high64,
             hash.low64);
    program->handle = load_binary(device, program->key);
    if (program->handle)
        return;
    program->handle = compile(device, source->data, error);
    if (program->handle)
        save_binary(device, program->key, program->handle);
}

struct program *program_build(struct device *device, const struct bytes *head, struct error *error)
{
    struct program *program = calloc(1, sizeof *program);
    if (!program) {
        error_memory(error);
        return NULL;
    }
    struct assembly assembly = {0};
    bytes_append(&program->head, head->data, head->length);
    bytes_printf(&assembly.source,
                 "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                 "#pragma OPENCL FP_CONTRACT OFF\n"
                 "#define GPU_SHAPE %d\n#define FORWARD_PROGRESS %d\n#define PTX_ARCH %u\n",
                 device->gpu_shape, device->forward_progress, device->info.ptx_arch);
    if (bytes_check(&program->head, error) && assemble(&assembly, head->data, error))
        load_or_compile(device, &assembly.source, program, error);
    bytes_free(&assembly.source);
    if (program->handle)
        return program;
    bytes_free(&program->head);
    free(program);
    return NULL;
}
