#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "tailrace/io/bytes.hpp"

namespace tailrace::binlog {

/// A bounded queue of entries between one writing thread and one reading thread, without locks.
/// A position counts every byte that ever passed.
class RowQueue {
public:
  enum class Kind : std::uint32_t { row, row_in_transaction, commit, rollback, padding };

  struct Entry {
    Kind kind;
    const char* payload;
    std::uint64_t end; ///< the position of the next entry
  };

  /// Rounds up to a power of two, and touches every page so that logging never faults one in.
  explicit RowQueue(std::size_t capacity_bytes) {
    while (capacity_ < capacity_bytes) {
      capacity_ *= 2;
    }
    bytes_ = std::make_unique<char[]>(capacity_);
  }

  std::size_t capacity_bytes() const { return capacity_; }
  /// An entry never wraps, so an empty queue is sure to have room only for half its size.
  std::size_t max_payload_bytes() const { return (capacity_ / 2) - (4 * header_bytes); }

  // For the writing thread.

  /// Where to put the payload, or null when the queue is full. A row leaves room for the marker
  /// that ends its transaction, so a marker after a row always fits.
  char* try_add(Kind kind, std::size_t payload_bytes) {
    const std::size_t size = (payload_bytes + (2 * header_bytes) - 1) & ~(header_bytes - 1);
    const std::size_t until_wrap = capacity_ - (written_ & (capacity_ - 1));
    const std::size_t padding = size > until_wrap ? until_wrap : 0;
    const std::uint64_t end = written_ + padding + size + (payload_bytes > 0 ? header_bytes : 0);
    if (end - known_read_ > capacity_) {
      known_read_ = read_.load(std::memory_order_acquire);
      if (end - known_read_ > capacity_) {
        return nullptr;
      }
    }
    if (padding > 0) {
      put_header(Kind::padding, padding);
    }
    return put_header(kind, size);
  }
  std::uint64_t written() const { return written_; }
  /// Lets the reader see the entries added so far.
  void publish() { published_.store(written_, std::memory_order_release); }
  void drop_unpublished() { written_ = published_.load(std::memory_order_relaxed); }

  // For the reading thread.

  std::uint64_t published() const { return published_.load(std::memory_order_acquire); }
  std::uint64_t read() const { return read_.load(std::memory_order_relaxed); }
  Entry entry_at(std::uint64_t position) const {
    const char* header = &bytes_[position & (capacity_ - 1)];
    return {io::load<Kind>(header), header + header_bytes,
            position + io::load<std::uint32_t>(header + 4)};
  }
  /// Gives the space before `position` back to the writer.
  void release(std::uint64_t position) { read_.store(position, std::memory_order_release); }

private:
  static constexpr std::size_t header_bytes = 8;
  static constexpr std::size_t cache_line_bytes = 128;

  char* put_header(Kind kind, std::size_t size) {
    char* header = &bytes_[written_ & (capacity_ - 1)];
    written_ += size;
    io::store(header, kind);
    io::store(header + 4, static_cast<std::uint32_t>(size));
    return header + header_bytes;
  }

  std::size_t capacity_ = 4096;
  std::unique_ptr<char[]> bytes_;
  alignas(cache_line_bytes) std::uint64_t written_ = 0;
  std::uint64_t known_read_ = 0;
  alignas(cache_line_bytes) std::atomic<std::uint64_t> published_{0};
  alignas(cache_line_bytes) std::atomic<std::uint64_t> read_{0};
};

} // namespace tailrace::binlog
