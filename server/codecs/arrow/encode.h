#pragma once

#include "codecs/arrow/program.h"

/* Receives a table from the daemon, and writes it as Parquet or as an IPC stream. */
void encode_table(bool is_parquet);
