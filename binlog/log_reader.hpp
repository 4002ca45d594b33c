#pragma once

// Reads a log's header and frames, checking both. Writers use it to find where a log ends, so it
// is C++17. frame_decoder.hpp turns a frame into columns.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "tailrace/binlog/frame.hpp"
#include "tailrace/io/file_system.hpp"

namespace tailrace::binlog {

/// The file ends before the header or frame does. More may come.
struct Unfinished {};

/// The file is something else.
struct NotALog {
  std::string reason;
};

/// The bytes are there, and wrong.
struct Damaged {
  std::string reason;
};

struct OpenedLog {
  LogHeader header;
  LogPosition start; ///< of the first frame
};

using HeaderResult = std::variant<OpenedLog, Unfinished, NotALog, Damaged>;

inline HeaderResult read_header_once(const io::File& file) {
  std::string prefix(log_prefix_bytes, '\0');
  prefix.resize(file.read_at(0, prefix.data(), prefix.size()));
  if (prefix.rfind("\xDB\x1A\xA1\xDB", 0) == 0) {
    return NotALog{"this is a Deephaven binary log, and Tailrace reads only its own format"};
  }
  if (log_magic.substr(0, prefix.size()) != std::string_view(prefix).substr(0, log_magic.size())) {
    return NotALog{"the file does not start as a Tailrace log does"};
  }
  if (prefix.size() < log_prefix_bytes) {
    return Unfinished{};
  }
  io::ByteReader in(std::string_view(prefix).substr(log_magic.size()));
  const auto version = in.get<std::uint32_t>();
  const auto size = in.get<std::uint32_t>();
  if (in.get<std::uint64_t>() != io::checksum({prefix.data(), log_prefix_bytes - 8})) {
    return Damaged{"the header's checksum does not match"};
  }
  if (version != log_version) {
    return Damaged{"the log has format version " + std::to_string(version) +
                   ", and this release reads version " + std::to_string(log_version)};
  }
  if (size < 8 || size > max_header_bytes) {
    return Damaged{"the header claims " + std::to_string(size) + " bytes; the limit is 1 MiB"};
  }
  std::string body(size, '\0');
  if (file.read_at(log_prefix_bytes, body.data(), size) < size) {
    return Unfinished{};
  }
  const std::string_view fields(body.data(), size - 8);
  if (io::load<std::uint64_t>(body.data() + fields.size()) != io::checksum(fields)) {
    return Damaged{"the header's checksum does not match"};
  }
  try {
    return OpenedLog{decode_header_body(fields), {log_prefix_bytes + size, 0, 0}};
  } catch (const Error& error) {
    return Damaged{"the header is malformed: " + error.cause()};
  }
}

/// A network file system can give zeros in place of bytes that are on their way, so whatever looks
/// wrong, here or in a frame, is read a second time.
inline HeaderResult read_header(const io::File& file) {
  HeaderResult result = read_header_once(file);
  return std::holds_alternative<OpenedLog>(result) ? result : read_header_once(file);
}

/// The payload points into the reader's buffer until its next call.
struct Frame {
  FrameHeader header;
  std::string_view payload;
};

/// Walks the frames of one log. The file and the buffer must outlive it. Use it from one thread.
class FrameReader {
public:
  FrameReader(const io::File& file, const LogId& id, LogPosition position, io::ByteBuffer& buffer)
      : file_(&file), id_(id), position_(position), buffer_(&buffer) {
    buffer.clear();
  }

  /// Where the next frame starts.
  LogPosition position() const { return position_; }
  void seek(LogPosition position) { position_ = position; }

  /// Moves on only when it returns a Frame; otherwise the next call reads the file afresh.
  std::variant<Frame, Unfinished, Damaged> next() {
    auto result = peek();
    if (std::holds_alternative<Damaged>(result)) {
      buffer_->clear();
      result = peek();
    }
    if (const Frame* frame = std::get_if<Frame>(&result)) {
      position_ = frame->header.end(position_.offset);
    } else {
      buffer_->clear();
    }
    return result;
  }

  /// The first intact frame that starts at or after the present position, if there is one.
  std::optional<LogPosition> find_intact_frame() {
    for (std::uint64_t offset = position_.offset;; ++offset) {
      const char* bytes = load(offset, FrameHeader::size_bytes);
      if (bytes == nullptr) {
        return std::nullopt;
      }
      const auto header = FrameHeader::decode(bytes, id_);
      if (header && std::holds_alternative<Frame>(with_payload(offset, *header))) {
        return LogPosition{offset, header->first_row, header->sequence};
      }
    }
  }

private:
  static constexpr std::size_t read_ahead_bytes = 64 << 10;

  std::variant<Frame, Unfinished, Damaged> peek() {
    const char* bytes = load(position_.offset, FrameHeader::size_bytes);
    if (bytes == nullptr) {
      return Unfinished{};
    }
    const auto header = FrameHeader::decode(bytes, id_);
    if (!header) {
      return Damaged{"the checksum of frame " + std::to_string(position_.frames) +
                     "'s header does not match"};
    }
    if (header->sequence != position_.frames || header->first_row != position_.rows) {
      return Damaged{"expected frame " + std::to_string(position_.frames) + ", found frame " +
                     std::to_string(header->sequence)};
    }
    return with_payload(position_.offset, *header);
  }

  std::variant<Frame, Unfinished, Damaged> with_payload(std::uint64_t offset,
                                                        const FrameHeader& header) {
    const char* bytes = load(offset, FrameHeader::size_bytes + header.payload_bytes);
    if (bytes == nullptr) {
      return Unfinished{};
    }
    const std::string_view payload(bytes + FrameHeader::size_bytes, header.payload_bytes);
    if (io::checksum(payload, id_.seed()) != header.payload_checksum) {
      return Damaged{"the checksum of frame " + std::to_string(header.sequence) +
                     "'s rows does not match"};
    }
    return Frame{header, payload};
  }

  /// The file's bytes from `offset`, or null when it has fewer than `size` there.
  const char* load(std::uint64_t offset, std::size_t size) {
    const std::uint64_t end = buffer_offset_ + buffer_->size();
    if (offset >= buffer_offset_ && offset + size <= end) {
      return buffer_->data() + (offset - buffer_offset_);
    }
    const std::size_t kept = offset >= buffer_offset_ && offset < end ? end - offset : 0;
    if (kept > 0) {
      std::memmove(buffer_->data(), buffer_->data() + (offset - buffer_offset_), kept);
    }
    buffer_offset_ = offset;
    buffer_->resize(kept);
    const std::size_t wanted = size + read_ahead_bytes - kept;
    buffer_->resize(kept + file_->read_at(offset + kept, buffer_->extend(wanted), wanted));
    return buffer_->size() >= size ? buffer_->data() : nullptr;
  }

  const io::File* file_;
  LogId id_;
  LogPosition position_;
  io::ByteBuffer* buffer_;
  std::uint64_t buffer_offset_ = 0;
};

/// Where a log's good data ends: after its last complete transaction. `from` is between two.
///
/// A power loss can leave holes in the unsynced tail, and nothing after the first hole counts.
/// Damage in bytes that a later frame says were synced is no such hole. Then the end lies beyond
/// it, so that the reader stops there and no synced row is given up unasked.
inline std::uint64_t find_good_end(const io::File& file, const LogId& id, LogPosition from) {
  const std::uint64_t size = file.size();
  std::array<char, FrameHeader::size_bytes> last{};
  if (size >= from.offset + last.size()) {
    file.read_at(size - last.size(), last.data(), last.size());
    const auto header = FrameHeader::decode(last.data(), id);
    if (header && header->kind == FrameKind::closed) {
      return size;
    }
  }
  io::ByteBuffer buffer;
  FrameReader reader(file, id, from, buffer);
  std::uint64_t good_end = from.offset;
  std::uint64_t last_boundary = good_end;
  bool past_hole = false;
  while (true) {
    const auto result = reader.next();
    if (const Frame* frame = std::get_if<Frame>(&result)) {
      past_hole = past_hole && frame->header.kind != FrameKind::synced;
      last_boundary = frame->header.leaves_open() ? last_boundary : reader.position().offset;
      good_end = past_hole ? good_end : last_boundary;
      continue;
    }
    const auto next =
        std::holds_alternative<Damaged>(result) ? reader.find_intact_frame() : std::nullopt;
    if (!next) {
      return good_end;
    }
    reader.seek(*next);
    last_boundary = next->offset;
    past_hole = true;
  }
}

} // namespace tailrace::binlog
