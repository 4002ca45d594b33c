#include "tailrace/binlog/frame_decoder.hpp"
#include "tailrace/codegen/generate.hpp"
#include "tailrace/schema/log_format.hpp"
#include "tailrace/schema/parse.hpp"
#include "tailrace/tests/faults/harness/site.hpp"
#include "tailrace/tests/fuzz/targets.hpp"

/// Generated from Fuzz.Values.schema, and compiled in so that it is instrumented.
extern "C" const tailrace::listeners::FrameListener tailrace_listeners[];

namespace tailrace::testing {
namespace {

const schema::Table& values_table() {
  static const schema::Table table = [] {
    schema::Problems problems;
    auto parsed =
        schema::parse_schema(schema::read_schema_files({TAILRACE_FUZZ_SCHEMA}).at(0), problems);
    problems.throw_errors();
    return parsed.value();
  }();
  return table;
}

/// An input is a byte that picks the format, a byte of rows, and a frame's payload.
std::vector<std::string> listener_seeds() {
  std::vector<std::string> seeds;
  const auto& formats = schema::log_formats(values_table());
  for (std::size_t format = 0; format < formats.size(); ++format) {
    for (const char rows : {char{4}, char{40}}) { // too few to be packed, and enough
      std::string seed{static_cast<char>(format), rows};
      for (const binlog::LogColumn& column : formats[format].layout.columns) {
        seed += sample_column(column.type, rows);
      }
      seeds.push_back(seed);
    }
  }
  return seeds;
}

/// Takes a frame all the way into the store. What a listener lets through must read back.
bool read_frame(std::string_view input) {
  const auto& formats = schema::log_formats(values_table());
  io::ByteReader in(input);
  const std::size_t format = in.get<std::uint8_t>() % formats.size();
  const std::uint32_t rows = std::max<std::uint32_t>(1, in.get<std::uint8_t>());
  const auto table = std::make_shared<const schema::Table>(values_table());
  SimulatedProcess process{SimulatedDisk()};
  storage::LocationStore store({process, root_path}, {table->name, {"day"}, "feed"});
  ingest::Workspace workspace;
  ingest::Appender appender(store, {}, table);
  appender.add({table, tailrace_listeners[format]}, formats[format].layout,
               {{.rows = rows}, in.rest()}, workspace);
  try {
    appender.publish();
    for (const storage::Block& block :
         storage::read_blocks(store.root(), store.location(), store.published()->all_extents())) {
      for (const schema::Column& column : table->columns) {
        touch_values(block.column(column).view);
      }
    }
  } catch (const Error& error) {
    throw Violation(error.what());
  }
  return true;
}

std::vector<std::string> schema_seeds() {
  std::vector<std::string> seeds;
  for (const schema::SchemaFile& file :
       schema::read_schema_files({TAILRACE_FUZZ_SCHEMA, TAILRACE_EXAMPLE_SCHEMAS})) {
    seeds.push_back(file.text);
  }
  return seeds;
}

bool read_schema(std::string_view input) {
  schema::Problems problems;
  const auto table = schema::parse_schema({"fuzz.schema", std::string(input)}, problems);
  TAILRACE_ASSERT(table.has_value() == (problems.error_count() == 0));
  problems.throw_errors();
  return table && !codegen::generate(*table).empty();
}

} // namespace

FuzzTarget listener_target() { return {"listener", listener_seeds, read_frame}; }
FuzzTarget schema_target() { return {"schema", schema_seeds, read_schema}; }

} // namespace tailrace::testing
