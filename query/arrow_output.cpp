#include "tailrace/query/arrow_output.hpp"

#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "tailrace/io/error.hpp"

namespace tailrace::query {
namespace {

void check(const arrow::Status& status) {
  if (!status.ok()) {
    throw Error(status.message());
  }
}

template <class T> T value_of(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// Arrow's own file stream asks the file for its position, which a pipe does not have.
class Output final : public arrow::io::OutputStream {
public:
  explicit Output(std::FILE* file) : file_(file) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    position_ += size;
    return std::cmp_equal(std::fwrite(data, 1, size, file_), size)
               ? arrow::Status::OK()
               : arrow::Status::IOError(os_error(errno, "write", "the result").what());
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

private:
  std::FILE* file_;
  std::int64_t position_ = 0;
};

template <class Writer> void write_batches(arrow::RecordBatchReader& reader, Writer& writer) {
  while (const auto batch = value_of(reader.Next())) {
    check(writer.WriteRecordBatch(*batch));
  }
  check(writer.Close());
}

} // namespace

void write_arrow(ArrowArrayStream& stream, std::FILE* output) {
  const auto reader = value_of(arrow::ImportRecordBatchReader(&stream));
  const auto sink = std::make_shared<Output>(output);
  write_batches(*reader, *value_of(arrow::ipc::MakeStreamWriter(sink, reader->schema())));
}

void write_parquet(ArrowArrayStream& stream, std::FILE* output) {
  const auto reader = value_of(arrow::ImportRecordBatchReader(&stream));
  const auto properties =
      parquet::WriterProperties::Builder().compression(parquet::Compression::ZSTD)->build();
  write_batches(*reader, *value_of(parquet::arrow::FileWriter::Open(
                             *reader->schema(), arrow::default_memory_pool(),
                             std::make_shared<Output>(output), properties)));
}

} // namespace tailrace::query
