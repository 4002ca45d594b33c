#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tailrace/binlog/string_ids.hpp"
#include "tailrace/storage/intraday/block.hpp"

namespace tailrace::storage {

/// Gathers one column of a block, dictionary-coding its text for as long as that pays.
class ColumnBuilder {
public:
  explicit ColumnBuilder(const schema::Column& column);

  std::size_t rows() const { return is_coded_ ? codes_.size() / 2 : plain_.rows(); }
  std::size_t size_bytes() const;
  void append(const binlog::ColumnView& values);
  /// Valid until the next change. It has the alignment that Block promises.
  binlog::ColumnView view();
  void clear();

private:
  void append_coded(const binlog::ColumnView& values);
  /// Looks up each entry of the rows' own dictionary once.
  template <class Code> void translate(binlog::ColumnView column, std::uint16_t* codes);

  bool may_code_;
  bool is_coded_;
  /// After a dictionary outgrew its bound, this many blocks do not try again.
  unsigned plain_blocks_ = 0;
  binlog::ColumnBuffer plain_;
  binlog::StringIds dictionary_;
  binlog::ValidityBuffer validity_;
  io::ByteBuffer codes_;
  io::ByteBuffer narrow_codes_;
  std::vector<std::uint16_t> translations_;
};

/// Gathers rows in memory and writes them as one block. It keeps its buffers from block to block.
/// Use it from one thread.
class BlockBuilder {
public:
  BlockBuilder() = default;
  explicit BlockBuilder(const std::vector<schema::Column>& columns) { reset(columns); }

  /// Empties it, and sets the columns of the next block.
  void reset(const std::vector<schema::Column>& columns);
  void clear();

  const std::vector<schema::Column>& columns() const { return columns_; }
  std::size_t rows() const { return rows_; }
  /// Whether a batch of this many rows belongs in the present block.
  bool has_room_for(std::size_t rows) const;
  std::size_t size_bytes() const;

  /// A batch is an `append` for some of the columns, then `end_batch`; the others become null.
  /// Text that is not UTF-8 is repaired.
  void append(std::size_t column, const binlog::ColumnView& values);
  void end_batch(std::size_t rows);
  /// Adds all of a stored block's rows as a batch.
  void append(const Block& block);

  /// A column of any version of the table, as `Block::column` would give it.
  MappedColumn column(const schema::Column& column);

  /// Writes the block and returns its size. It must have rows.
  std::uint64_t write_to(io::File& file, std::uint64_t offset, std::uint64_t first_row);

private:
  std::vector<schema::Column> columns_;
  std::vector<ColumnBuilder> builders_;
  std::size_t rows_ = 0;
};

} // namespace tailrace::storage
