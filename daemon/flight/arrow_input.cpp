#include "tailrace/daemon/flight/arrow_input.hpp"

#include <arrow/buffer.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "tailrace/ingest/files/staged_import.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::flight {
namespace {

using query::arrow_value;
using query::check_arrow;

constexpr std::size_t max_value_rows = 10'000;

void encode_batch(ingest::BatchEncoder& encoder, const arrow::RecordBatch& batch,
                  const std::optional<binlog::Partition>& partition) {
  ArrowSchema schema{};
  ArrowArray array{};
  check_arrow(arrow::ExportRecordBatch(batch, &array, &schema));
  const std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> owns_schema(&schema, schema.release);
  const std::unique_ptr<ArrowArray, void (*)(ArrowArray*)> owns_array(&array, array.release);
  encoder.add(schema, array, partition, binlog::Transaction::more);
  encoder.writer().flush();
}

} // namespace

std::string pack_values(const ArrowRows& values, std::size_t max_bytes) {
  if (values.schema->num_fields() == 0) {
    return {};
  }
  const auto sink = arrow_value(arrow::io::BufferOutputStream::Create());
  const auto writer = arrow_value(arrow::ipc::MakeStreamWriter(sink, values.schema));
  const auto check_size = [&] {
    if (std::cmp_greater(arrow_value(sink->Tell()), max_bytes)) {
      throw Error(fmt::format("the statement's values take more than {} bytes", max_bytes));
    }
  };
  while (const ArrowBatch batch = values.next()) {
    check_arrow(batch->ValidateFull());
    check_arrow(writer->WriteRecordBatch(*batch));
    check_size();
  }
  check_arrow(writer->Close());
  check_size();
  return arrow_value(sink->Finish())->ToString();
}

std::vector<ArrowBatch> value_rows(const std::string& packed) {
  if (packed.empty()) {
    return {nullptr};
  }
  const auto reader = arrow_value(arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(packed))));
  std::vector<ArrowBatch> rows;
  while (const ArrowBatch batch = arrow_value(reader->Next())) {
    // They have been to the client and back, in its ticket.
    check_arrow(batch->ValidateFull());
    if (rows.size() + batch->num_rows() > max_value_rows) {
      throw Error(fmt::format("a statement takes at most {} rows of values", max_value_rows));
    }
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) {
      rows.push_back(batch->Slice(row, 1));
    }
  }
  if (rows.empty()) {
    throw Error("the values bound to the statement have no rows");
  }
  return rows;
}

std::uint64_t import_upload(const io::Root& root, const Call& call, const Upload& upload,
                            const ArrowRows& rows) {
  schema::Catalog catalog(root);
  query::Snapshot snapshot(root, catalog);
  const auto table = query::base_table(snapshot, upload.table);
  ingest::ImportOptions options{.source = "flight", .may_append = true, .may_repeat = true};
  std::optional<binlog::Partition> partition;
  for (const auto& [name, value] : upload.options) {
    if (name == "source") {
      ingest::check_source_name(options.source = value);
    } else if (name == "partition") {
      partition = schema::parse_partition(*table, value);
    } else {
      throw Error("there is no ingest option " + name, "", "use source or partition");
    }
  }
  ingest::StagedImport staged(root, *table, options);
  // Query results carry no zone and are UTC, and must come back in unshifted.
  staged.encoder().set_time_zone("UTC");
  while (const ArrowBatch batch = rows.next()) {
    check_arrow(batch->ValidateFull());
    encode_batch(staged.encoder(), *batch, partition);
  }
  // The rows of a client that died end just as those of one that finished do.
  if (call.is_cancelled()) {
    throw CallError(CallError::Kind::cancelled, "the upload was cut short, so none of it was kept");
  }
  return staged.publish().total_rows();
}

std::shared_ptr<arrow::Schema> empty_schema() { return arrow::schema(arrow::FieldVector()); }

std::shared_ptr<arrow::Schema> schema_of(const ArrowBatch& batch) { return batch->schema(); }

ArrowBatch empty_batch(const std::shared_ptr<arrow::Schema>& schema) {
  return arrow_value(arrow::RecordBatch::MakeEmpty(schema));
}

bool have_same_fields(const arrow::Schema& a, const arrow::Schema& b) { return a.Equals(b); }

std::vector<std::string> field_names(const arrow::Schema& schema) { return schema.field_names(); }

} // namespace tailrace::flight
