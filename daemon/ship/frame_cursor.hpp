#pragma once

// Moving a Mark over whole, verified frames.

#include <optional>

#include "tailrace/binlog/log_reader.hpp"
#include "tailrace/daemon/ship/destination.hpp"

namespace tailrace::ship {

/// The mark after `frames`. Throws an Error unless they are whole, intact, and next in the log.
Mark mark_after(Mark mark, const binlog::LogId& id, std::string_view frames);

/// Whether the file reaches the mark, with the frame that the mark knows.
bool reaches(const io::File& file, const binlog::LogId& id, const Mark& mark);

/// The first `size` bytes of a file, or all that it has.
std::string read_start(const io::File& file, std::size_t size);

/// Reads a log in batches of frames. The file must outlive it.
class FrameCursor {
public:
  /// It reads no frame that ends past `end_offset`.
  FrameCursor(const io::File& file, const binlog::LogId& id, const Mark& from,
              std::uint64_t end_offset);
  FrameCursor(const FrameCursor&) = delete;
  FrameCursor& operator=(const FrameCursor&) = delete;

  /// The bytes last until the next call. Empty when no further frame is whole and intact.
  std::string_view next();
  const Mark& mark() const { return mark_; }
  /// What is wrong with the frame at the mark, if that is why the batches ended.
  const std::optional<std::string>& damage() const { return damage_; }

private:
  binlog::LogId id_;
  Mark mark_;
  std::uint64_t end_offset_;
  io::ByteBuffer read_bytes_;
  binlog::FrameReader reader_;
  io::ByteBuffer batch_;
  std::optional<std::string> damage_;
};

} // namespace tailrace::ship
