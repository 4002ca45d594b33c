#pragma once

#include <memory>

#include "tailrace/binlog/frame_decoder.hpp"
#include "tailrace/listeners/import_states.hpp"
#include "tailrace/listeners/listener_source.hpp"

namespace tailrace::ingest {

/// The buffers of one ingesting thread, which it lends to one location at a time.
struct Workspace {
  io::ByteBuffer log_bytes;
  binlog::FrameDecoder decoder;
  storage::BlockBuilder block;
};

/// A frame whose checksum is right, and whose rows the listener cannot take.
class BadFrame : public Error {
public:
  using Error::Error;
};

/// The way of a row into a location: frame, listener, block, ImportStates, files. Nothing shows
/// until `publish`. After any failure, drop it. Use it from one thread at a time.
class Appender {
public:
  /// `table` is the newest version. Goes on from `state`, bringing its ImportStates up to date.
  Appender(storage::LocationStore& store, storage::LocationState state,
           std::shared_ptr<const schema::Table> table);
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;

  const schema::Table& table() const { return *table_; }
  storage::LocationState& state() { return writer_.state(); }
  /// The number that the next row will get.
  std::uint64_t end_row() { return state().end_row + (block_ != nullptr ? block_->rows() : 0); }

  /// The rows may stay in the workspace until `write_block`. Throws a BadFrame for bad rows.
  void add(const listeners::Listener& listener, const binlog::LogLayout& layout,
           const binlog::Frame& frame, Workspace& workspace);
  /// Writes out the rows in the workspace, and so gives it back.
  void write_block();
  void drop_rows(std::uint64_t end_row) { writer_.drop_rows(end_row); }
  std::uint64_t end_segment() { return writer_.end_segment(); }
  void publish();

  bool is_tail_full() const { return writer_.is_tail_full(); }
  /// Publishes the same rows in fewer blocks. Call it only when all rows are published.
  void fold_tail(Workspace& workspace);

private:
  std::shared_ptr<const schema::Table> table_;
  storage::LocationWriter writer_;
  listeners::ImportStates import_states_;
  storage::BlockBuilder* block_ = nullptr;
  std::uint32_t block_version_ = 0;
};

} // namespace tailrace::ingest
