#include "tailrace/ingest/appender.hpp"

namespace tailrace::ingest {
namespace {

class BlockSink final : public listeners::ColumnSink {
public:
  explicit BlockSink(storage::BlockBuilder& block) : block_(&block) {}

  void append(std::size_t column, const binlog::ColumnView& values) override {
    block_->append(column, values);
  }

private:
  storage::BlockBuilder* block_;
};

} // namespace

Appender::Appender(storage::LocationStore& store, storage::LocationState state,
                   std::shared_ptr<const schema::Table> table)
    : table_(std::move(table)), writer_(store, std::move(state)), import_states_(*table_, writer_) {
}

void Appender::add(const listeners::Listener& listener, const binlog::LogLayout& layout,
                   const binlog::Frame& frame, Workspace& workspace) {
  const std::size_t rows = frame.header.rows;
  if (block_ != nullptr &&
      (block_version_ != listener.table->version || !block_->has_room_for(rows))) {
    write_block();
  }
  if (block_ == nullptr) {
    block_ = &workspace.block;
    block_->reset(listener.table->columns);
    block_version_ = listener.table->version;
  }
  try {
    BlockSink sink(*block_);
    listener.on_frame(workspace.decoder.decode(layout, frame).data(), rows, sink);
    block_->end_batch(rows);
  } catch (const Error& error) {
    throw BadFrame(error.where().empty() ? error.cause() : error.where() + ": " + error.cause());
  }
}

void Appender::write_block() {
  if (storage::BlockBuilder* block = std::exchange(block_, nullptr)) {
    import_states_.add(*block);
    writer_.append_rows(*block, table_->columns);
    state().updated_nanos = binlog::system_nanos();
  }
}

void Appender::fold_tail(Workspace& workspace) {
  TAILRACE_ASSERT(block_ == nullptr);
  workspace.block.reset(table_->columns);
  writer_.fold_tail(workspace.block);
  writer_.publish();
}

void Appender::publish() {
  write_block();
  writer_.publish();
}

} // namespace tailrace::ingest
