#include "tailrace/daemon/ship/frame_cursor.hpp"

#include <fmt/format.h>

#include "tailrace/ingest/log_order.hpp"

namespace tailrace::ship {
namespace {

using binlog::FrameHeader;

Mark past(const Mark& mark, const FrameHeader& header) {
  return {header.end(mark.position.offset), mark.position.offset, ingest::frame_fingerprint(header),
          header.kind == binlog::FrameKind::closed};
}

} // namespace

Mark mark_after(Mark mark, const binlog::LogId& id, std::string_view frames) {
  for (io::ByteReader in(frames); !in.rest().empty();) {
    const auto header = in.rest().size() >= FrameHeader::size_bytes
                            ? FrameHeader::decode(in.take(FrameHeader::size_bytes).data(), id)
                            : std::nullopt;
    if (!header || mark.is_closed || header->sequence != mark.position.frames ||
        header->first_row != mark.position.rows || header->payload_bytes > in.rest().size() ||
        io::checksum(in.take(header->payload_bytes), id.seed()) != header->payload_checksum) {
      throw Error(fmt::format("what arrived for offset {} is not the log's next frame, whole and "
                              "intact",
                              mark.position.offset));
    }
    mark = past(mark, *header);
  }
  return mark;
}

bool reaches(const io::File& file, const binlog::LogId& id, const Mark& mark) {
  if (char last = 0; mark.last_frame_offset == 0) {
    return file.read_at(mark.position.offset - 1, &last, 1) == 1;
  }
  return ingest::check_read_part(file, {.log = id,
                                        .to = mark.position,
                                        .last_frame_offset = mark.last_frame_offset,
                                        .last_frame_checksum = mark.last_frame_checksum}) ==
         ingest::ReadPart::intact;
}

std::string read_start(const io::File& file, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read_at(0, bytes.data(), size));
  return bytes;
}

FrameCursor::FrameCursor(const io::File& file, const binlog::LogId& id, const Mark& from,
                         std::uint64_t end_offset)
    : id_(id), mark_(from), end_offset_(end_offset), reader_(file, id, from.position, read_bytes_) {
}

std::string_view FrameCursor::next() {
  batch_.clear();
  while (batch_.size() < batch_bytes && !mark_.is_closed && mark_.position.offset < end_offset_) {
    auto result = reader_.next();
    if (std::holds_alternative<binlog::Damaged>(result)) {
      result = reader_.next(); // a network file system can give zeros once
    }
    if (const auto* damaged = std::get_if<binlog::Damaged>(&result)) {
      damage_ = damaged->reason;
    }
    const auto* frame = std::get_if<binlog::Frame>(&result);
    if (frame == nullptr || reader_.position().offset > end_offset_) {
      end_offset_ = mark_.position.offset;
      break;
    }
    frame->header.encode(batch_.extend(FrameHeader::size_bytes), id_);
    batch_.append(frame->payload);
    mark_ = past(mark_, frame->header);
  }
  return batch_.view();
}

} // namespace tailrace::ship
