#pragma once

// A frame's header. docs/log-format.md gives the bytes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tailrace/binlog/column_buffer.hpp"
#include "tailrace/binlog/limits.hpp"
#include "tailrace/binlog/log_header.hpp"

namespace tailrace::binlog {

/// The numbers are stored in logs.
enum class FrameKind : std::uint8_t {
  commit = 1,   ///< its rows end a transaction
  more = 2,     ///< its rows count only once a `commit` follows
  rollback = 3, ///< voids the `more` frames since the last `commit`
  synced = 4,   ///< every byte before it was durable when it was written
  closed = 5,   ///< nothing follows
};

/// A place between two frames of a log.
struct LogPosition {
  std::uint64_t offset = 0;
  std::uint64_t rows = 0;   ///< in the frames before, whether committed or not
  std::uint32_t frames = 0; ///< before; wraps

  friend bool operator==(const LogPosition& a, const LogPosition& b) {
    return a.offset == b.offset && a.rows == b.rows && a.frames == b.frames;
  }
};

struct FrameHeader {
  static constexpr std::size_t size_bytes = 40;
  static constexpr std::size_t checked_bytes = 36;

  FrameKind kind = FrameKind::commit;
  /// Whether a transaction was open when the frame began.
  bool continues = false;
  std::uint32_t payload_bytes = 0;
  std::uint32_t rows = 0;
  std::uint32_t sequence = 0;
  std::uint64_t first_row = 0;
  std::uint64_t payload_checksum = 0;
  std::int64_t written_nanos = 0; ///< on the producer's system clock

  /// Whether a transaction is open after the frame.
  bool leaves_open() const {
    return kind == FrameKind::synced ? continues : kind == FrameKind::more;
  }

  LogPosition end(std::uint64_t offset) const {
    return {offset + size_bytes + payload_bytes, first_row + rows, sequence + 1};
  }

  void encode(char* out, const LogId& log) const {
    io::store(out, payload_bytes);
    io::store(out + 4, rows | (continues ? continues_bit : 0));
    io::store(out + 7, kind);
    io::store(out + 8, first_row);
    io::store(out + 16, payload_checksum);
    io::store(out + 24, written_nanos);
    io::store(out + 32, sequence);
    io::store(out + checked_bytes, check(out, log));
  }

  /// Nothing unless these bytes are a frame header of that log, within the limits.
  static std::optional<FrameHeader> decode(const char* in, const LogId& log) {
    FrameHeader header;
    header.payload_bytes = io::load<std::uint32_t>(in);
    header.rows = io::load<std::uint32_t>(in + 4) & (continues_bit - 1);
    header.continues = (io::load<std::uint32_t>(in + 4) & continues_bit) != 0;
    header.kind = io::load<FrameKind>(in + 7);
    header.first_row = io::load<std::uint64_t>(in + 8);
    header.payload_checksum = io::load<std::uint64_t>(in + 16);
    header.written_nanos = io::load<std::int64_t>(in + 24);
    header.sequence = io::load<std::uint32_t>(in + 32);
    const bool has_rows = header.kind == FrameKind::commit || header.kind == FrameKind::more;
    if (header.kind < FrameKind::commit || header.kind > FrameKind::closed ||
        header.payload_bytes > max_frame_bytes || header.rows > (has_rows ? max_frame_rows : 0) ||
        io::load<std::uint32_t>(in + checked_bytes) != check(in, log)) {
      return std::nullopt;
    }
    return header;
  }

private:
  static constexpr std::uint32_t continues_bit = 1U << 23U;

  static std::uint32_t check(const char* bytes, const LogId& log) {
    return static_cast<std::uint32_t>(io::checksum({bytes, checked_bytes}, log.seed()));
  }
};

} // namespace tailrace::binlog
