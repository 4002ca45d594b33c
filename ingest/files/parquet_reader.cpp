#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <atomic>
#include <parquet/arrow/reader.h>
#include <unistd.h>

#include "tailrace/ingest/files/arrow_batch.hpp"
#include "tailrace/ingest/files/arrow_status.hpp"
#include "tailrace/ingest/files/batch_reader.hpp"

namespace tailrace::ingest {
namespace {

constexpr const char* failure = "cannot read the Parquet file";
constexpr std::int64_t batch_bytes = 4 << 20;

class ParquetReader : public BatchReader {
public:
  explicit ParquetReader(const InputFile& input) : name_(input.name()) {
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_buffer_size(256 << 10);
    pages.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    const auto file =
        value_of(arrow::io::ReadableFile::Open(::dup(input.descriptor())), failure, name_);
    check_status(builder.Open(file, pages), failure, name_);
    metadata_ = builder.raw_reader()->metadata();

    parquet::ArrowReaderProperties columns;
    columns.set_pre_buffer(false);
    columns.set_batch_size(batch_rows());
    check_status(builder.properties(columns)->Build(&file_), failure, name_);
    batches_ = value_of(file_->GetRecordBatchReader(), failure, name_);
  }

  std::optional<Chunk> next() override {
    auto batch = value_of(batches_->Next(), failure, name_);
    if (!batch) {
      return std::nullopt;
    }
    const std::int64_t first_row = rows_read_.fetch_add(batch->num_rows());
    return Chunk{[this, batch = std::move(batch), first_row] {
      auto data = std::make_unique<ExportedBatch>();
      check_status(batch->Validate(), failure, name_);
      check_status(arrow::ExportRecordBatch(*batch, &data->array, &data->schema), failure, name_);
      SourceBatches batches;
      batches.push_back(std::make_unique<ArrowBatch>(std::move(data), name_, first_row + 1));
      return batches;
    }};
  }

  /// Tailrace's own files leave the UTC flag out, and Spark's INT96 times have no place for it.
  bool has_utc_times() const override {
    const parquet::SchemaDescriptor& schema = *metadata_->schema();
    for (int i = 0; i < schema.num_columns(); ++i) {
      if (schema.Column(i)->physical_type() == parquet::Type::INT96 ||
          schema.Column(i)->name() == "_seq") {
        return true;
      }
    }
    const auto& pairs = metadata_->key_value_metadata();
    return pairs && std::ranges::any_of(pairs->keys(), [](const std::string& key) {
             return key.starts_with("tailrace");
           });
  }

  std::optional<double> share_read() const override {
    return static_cast<double>(rows_read_) /
           static_cast<double>(std::max<std::int64_t>(metadata_->num_rows(), 1));
  }

private:
  std::int64_t batch_rows() const {
    std::int64_t row_bytes = 8 * std::int64_t{metadata_->num_columns()};
    for (int i = 0; i < metadata_->num_row_groups(); ++i) {
      const auto group = metadata_->RowGroup(i);
      row_bytes = std::max(row_bytes,
                           group->total_byte_size() / std::max<std::int64_t>(group->num_rows(), 1));
    }
    return std::clamp<std::int64_t>(batch_bytes / std::max<std::int64_t>(row_bytes, 1), 1, 32'768);
  }

  std::string name_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::atomic<std::int64_t> rows_read_ = 0;
};

} // namespace

std::unique_ptr<BatchReader> open_parquet(InputStream& input) {
  return std::make_unique<ParquetReader>(input.as_seekable());
}

} // namespace tailrace::ingest
