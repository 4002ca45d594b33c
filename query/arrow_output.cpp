#include "tailrace/query/arrow_output.hpp"

#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>

#include "tailrace/query/message_slices.hpp"

namespace tailrace::query {
namespace {

constexpr std::int64_t max_slice_bytes = 2 << 20;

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
  while (const auto batch = arrow_value(reader.Next())) {
    check_arrow(writer.WriteRecordBatch(*batch));
  }
  check_arrow(writer.Close());
}

void add_slices(std::vector<MessageSlice>& slices, const ArrowBatch& part) {
  const std::int64_t rows = part->num_rows();
  // The first size is quick to find, and the second is exact for a slice.
  if (rows > 1 && arrow::util::TotalBufferSize(*part) > max_slice_bytes &&
      arrow::util::ReferencedBufferSize(*part).ValueOr(0) > max_slice_bytes) {
    add_slices(slices, part->Slice(0, rows / 2));
    add_slices(slices, part->Slice(rows / 2));
  } else {
    slices.push_back({part, (slices.empty() ? 0 : slices.back().end) + rows});
  }
}

} // namespace

std::vector<MessageSlice> message_slices(const ArrowBatch& batch) {
  std::vector<MessageSlice> slices;
  add_slices(slices, batch);
  return slices;
}

void write_arrow(ArrowArrayStream& stream, std::FILE* output) {
  const auto reader = arrow_value(arrow::ImportRecordBatchReader(&stream));
  const auto sink = std::make_shared<Output>(output);
  write_batches(*reader, *arrow_value(arrow::ipc::MakeStreamWriter(sink, reader->schema())));
}

void write_parquet(ArrowArrayStream& stream, std::FILE* output) {
  const auto reader = arrow_value(arrow::ImportRecordBatchReader(&stream));
  const auto properties =
      parquet::WriterProperties::Builder().compression(parquet::Compression::ZSTD)->build();
  const auto writer =
      arrow_value(parquet::arrow::FileWriter::Open(*reader->schema(), arrow::default_memory_pool(),
                                                   std::make_shared<Output>(output), properties));
  // It tells an import that the times are UTC, though they lack Parquet's flag.
  check_arrow(writer->AddKeyValueMetadata(arrow::key_value_metadata({"tailrace.times"}, {"UTC"})));
  write_batches(*reader, *writer);
}

} // namespace tailrace::query
