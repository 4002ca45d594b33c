#include "tailrace/binlog/log_damage.hpp"

#include <fmt/format.h>

#include "tailrace/binlog/frame_decoder.hpp"

namespace tailrace::binlog {
namespace {

std::optional<FrameHeader> header_at(const io::File& file, const LogId& id, std::uint64_t offset) {
  std::array<char, FrameHeader::size_bytes> bytes{};
  const bool is_whole = file.read_at(offset, bytes.data(), bytes.size()) == bytes.size();
  return is_whole ? FrameHeader::decode(bytes.data(), id) : std::nullopt;
}

/// What is wrong with an intact frame, if anything.
std::optional<std::string> fault_in(const Frame& frame, bool in_transaction,
                                    const LogLayout& layout, FrameDecoder& decoder) {
  if (frame.header.continues != in_transaction) {
    return "the frame does not fit the transaction before it";
  }
  try {
    if (frame.header.rows > 0) {
      decoder.decode(layout, frame);
    }
    return std::nullopt;
  } catch (const Error& error) {
    return error.cause();
  }
}

} // namespace

std::string DamagedStretch::text() const {
  const std::string bytes = fmt::format("bytes {} to {}", from.offset, to.offset);
  const std::uint32_t frames = to.frames - from.frames;
  const std::string which = !is_exact     ? fmt::format("every frame from {}", from.frames)
                            : frames == 0 ? "no frame"
                            : frames == 1
                                ? fmt::format("frame {}", from.frames)
                                : fmt::format("frames {} to {}", from.frames, to.frames - 1);
  return fmt::format("{} ({}), {}{} rows", which, bytes, is_exact ? "" : "at least ",
                     to.rows - from.rows);
}

// Headers have checksums of their own, so the walk needs no payload, and searches for the next
// frame only past a header that is bad.
DamagedStretch measure_damage(const io::File& file, const LogId& id, LogPosition from,
                              std::uint64_t offset) {
  const std::uint64_t size = file.size();
  io::ByteBuffer buffer;
  FrameReader reader(file, id, from, buffer);
  DamagedStretch stretch{.from = from, .to = from, .offset = offset};
  while (true) {
    LogPosition& at = stretch.to;
    const auto header = header_at(file, id, at.offset);
    if (!header || header->end(at.offset).offset > size) {
      reader.seek(at);
      const auto intact = reader.find_intact_frame();
      if (!intact) {
        stretch.is_exact = false;
        at.rows += header ? header->rows : 0;
        at.offset = std::max(at.offset, size);
        return stretch;
      }
      at.offset = intact->offset;
      continue;
    }
    const bool is_out_of_step = header->sequence != at.frames || header->first_row != at.rows;
    if (!header->continues && (at.offset > offset || (at.offset == offset && is_out_of_step))) {
      at = {at.offset, header->first_row, header->sequence};
      return stretch;
    }
    at = header->end(at.offset);
    if (!header->leaves_open() && at.offset > offset) {
      return stretch;
    }
  }
}

LogCheck check_log(const LogFile& log) {
  const LogHeader& header = log.log.header;
  io::ByteBuffer buffer;
  FrameReader reader(*log.file, header.id, log.log.start, buffer);
  FrameDecoder decoder;
  LogCheck check;
  LogPosition boundary = log.log.start;
  while (!check.is_closed) {
    const std::uint64_t offset = reader.position().offset;
    const auto next = reader.next();
    if (std::holds_alternative<Unfinished>(next)) {
      break;
    }
    const Frame* frame = std::get_if<Frame>(&next);
    if (const auto fault = frame != nullptr
                               ? fault_in(*frame, offset != boundary.offset, header.layout, decoder)
                               : std::get<Damaged>(next).reason) {
      check.damage.push_back(measure_damage(*log.file, header.id, boundary, offset));
      check.damage.back().reason = *fault;
      reader.seek(boundary = check.damage.back().to);
      continue;
    }
    ++check.frames;
    check.is_closed = frame->header.kind == FrameKind::closed;
    if (!frame->header.leaves_open()) {
      check.committed_rows +=
          frame->header.kind == FrameKind::commit ? reader.position().rows - boundary.rows : 0;
      boundary = reader.position();
    }
  }
  check.unfinished_bytes = std::max(log.file->size(), boundary.offset) - boundary.offset;
  return check;
}

} // namespace tailrace::binlog
