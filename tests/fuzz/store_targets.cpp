#include "tailrace/binlog/frame_decoder.hpp"
#include "tailrace/tests/faults/harness/site.hpp"
#include "tailrace/tests/fuzz/targets.hpp"

namespace tailrace::testing {
namespace {

const Site& ingested_site() {
  static const Site site = [] {
    Site made;
    Feed(made.disk).log(3).close().log(2).log(1, binlog::Transaction::more).sync();
    Feed(made.disk, "feed", 6).log(2).close();
    made.ingest();
    made.disk.lose_power();
    return made;
  }();
  return site;
}

std::vector<std::string> checkpoint_seeds() {
  storage::LocationState state = ingested_site().state();
  const std::string plain = storage::encode_state(state);
  state.replacements.push_back({"other", 5});
  state.ledger.back().tag = "tag";
  return {plain, storage::encode_state(state)};
}

/// What `status` and a query do with a checkpoint.
bool read_checkpoint(std::string_view input) {
  const std::string again = storage::encode_state(storage::decode_state(input, "checkpoint"));
  TAILRACE_ASSERT(storage::encode_state(storage::decode_state(again, "checkpoint")) == again);
  Site site = ingested_site().copy();
  site.put(site.stored("feed", "checkpoint").at(0), std::string(input));
  site.status();
  SimulatedProcess process(site.disk);
  std::ranges::for_each(storage::read_blocks({process, root_path}, events_location("feed"),
                                             site.state().all_extents()),
                        &storage::Block::check);
  return true;
}

std::vector<std::string> block_seeds() {
  constexpr std::uint32_t rows = 5;
  std::vector<std::string> seeds;
  for (auto scalar = std::to_underlying(binlog::Scalar::boolean);
       scalar <= std::to_underlying(binlog::Scalar::decimal); ++scalar) {
    binlog::Type type{static_cast<binlog::Scalar>(scalar)};
    type.precision = type.scalar == binlog::Scalar::decimal ? 20 : 0;
    binlog::Type array = type;
    array.is_array = true;
    const std::string payload = sample_column(type, rows) + sample_column(array, rows);
    binlog::FrameDecoder decoder;
    const auto columns =
        decoder.decode({.columns = {{"A", type}, {"B", array}}}, {{.rows = rows}, payload});
    storage::BlockBuilder block({{1, "A", type}, {2, "B", array}});
    block.append(0, columns[0]);
    block.append(1, columns[1]);
    block.end_batch(rows);
    const SimulatedDisk disk;
    SimulatedProcess process(disk);
    block.write_to(*process.open("/block", io::OpenMode::create_new), 0, 0);
    seeds.push_back(disk.contents("/block"));
  }
  return seeds;
}

/// Reads each column as it is stored and as a wider type, and folds it into a new block.
bool read_block(std::string_view input) {
  Site site;
  site.put("/block", std::string(input));
  SimulatedProcess process(site.disk);
  for (const storage::Block& block : storage::read_blocks(process, "/block", input.size())) {
    for (schema::Column column : block.stored_columns()) {
      block.bounds(column);
      touch_values(block.column(column).view);
      storage::BlockBuilder({column}).append(block);
      if (column.type.scalar > binlog::Scalar::boolean &&
          column.type.scalar < binlog::Scalar::int64) {
        column.type.scalar = binlog::Scalar::int64;
        block.bounds(column);
        touch_values(block.column(column).view);
      }
    }
  }
  return true;
}

} // namespace

FuzzTarget checkpoint_target() { return {"checkpoint", checkpoint_seeds, read_checkpoint}; }
FuzzTarget block_target() { return {"block", block_seeds, read_block}; }

} // namespace tailrace::testing
