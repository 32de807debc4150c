/* The files of a column_folder. column.h declares how they are named, made and removed. */
#pragma once

/*
 * From now on, the files that this process is writing take only the `count` descriptors from
 * `first`, and one more is ERROR_OVERLOADED. Call it before there are other threads.
 */
void folder_limit_descriptors(int first, int count);
