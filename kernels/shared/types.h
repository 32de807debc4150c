/*
 * The headers in this folder are read by both compilers, the host's and the device's, so that each
 * number and struct that crosses between them is written once. They use these types alone.
 */
#pragma once

#ifdef __OPENCL_VERSION__
#define uint8_t uchar
#define uint16_t ushort
#define uint32_t uint
#define uint64_t ulong
#else
#include <stdint.h>
#endif

/* An element's type, for kernels that learn it at run time: its size in bytes, and these flags. */
enum {
    TYPE_SIZE_BITS = 0x0F,
    TYPE_IS_SIGNED = 0x10,
    TYPE_IS_FLOAT = 0x20,
};
