#include "tailrace/query/analytics/store_result.hpp"

#include <arrow/c/abi.h>

#include "tailrace/ingest/files/staged_import.hpp"
#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::query {

std::uint64_t store_result(const io::Root& root, Result& result, const Destination& destination) {
  schema::Catalog catalog(root);
  Snapshot snapshot(root, catalog);
  const auto table = base_table(snapshot, destination.table);
  const auto partition = destination.partition.transform(
      [&](const std::string& text) { return schema::parse_partition(*table, text); });
  ingest::check_source_name(destination.source);
  ingest::StagedImport import(
      root, *table, {.source = destination.source, .may_append = true, .may_repeat = true});
  import.encoder().set_time_zone("UTC");
  ArrowArrayStream stream{};
  result.export_stream(stream);
  const std::unique_ptr<ArrowArrayStream, void (*)(ArrowArrayStream*)> releases(&stream,
                                                                                stream.release);
  import.encoder().add(stream, partition);
  return import.publish().total_rows();
}

} // namespace tailrace::query
