/*
 * OpenCL lets threads call a driver at once, but Oclgrind takes no locks, and crashes if a program
 * is built while another's kernel is made or run. Preloaded ahead of it, this supplies the lock.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

/* Each call takes at most ten integers and pointers, and ignores any that follow its own. */
typedef uintptr_t word;
typedef word call(word, word, word, word, word, word, word, word, word, word);

/* Oclgrind's entry points call each other. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

#define LOCKED(name)                                                                          \
    call name;                                                                                \
    word name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) \
    {                                                                                         \
        pthread_mutex_lock(&lock);                                                            \
        word result = ((call *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h, i, j);        \
        pthread_mutex_unlock(&lock);                                                          \
        return result;                                                                        \
    }

LOCKED(clBuildProgram)
LOCKED(clCreateBuffer)
LOCKED(clCreateCommandQueue)
LOCKED(clCreateContext)
LOCKED(clCreateKernel)
LOCKED(clCreateProgramWithBinary)
LOCKED(clCreateProgramWithSource)
LOCKED(clEnqueueCopyBuffer)
LOCKED(clEnqueueFillBuffer)
LOCKED(clEnqueueMapBuffer)
LOCKED(clEnqueueMigrateMemObjects)
LOCKED(clEnqueueNDRangeKernel)
LOCKED(clEnqueueReadBuffer)
LOCKED(clEnqueueWriteBuffer)
LOCKED(clFinish)
LOCKED(clFlush)
LOCKED(clGetDeviceIDs)
LOCKED(clGetDeviceInfo)
LOCKED(clGetEventProfilingInfo)
LOCKED(clGetPlatformIDs)
LOCKED(clGetProgramBuildInfo)
LOCKED(clGetProgramInfo)
LOCKED(clReleaseEvent)
LOCKED(clReleaseKernel)
LOCKED(clReleaseMemObject)
LOCKED(clReleaseProgram)
LOCKED(clSetKernelArg)
LOCKED(clWaitForEvents)
