#pragma once

// A stream of Arrow batches as bytes. Each call releases the stream, and never seeks.

#include <cstdio>

struct ArrowArrayStream;

namespace tailrace::query {

/// In Arrow's IPC streaming format.
void write_arrow(ArrowArrayStream& stream, std::FILE* output);
void write_parquet(ArrowArrayStream& stream, std::FILE* output);

} // namespace tailrace::query
