#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "tailrace/binlog/log_reader.hpp"

namespace tailrace::binlog {

/// Syncs one log, and never takes a retry for proof. A failed sync leaves its pages marked as
/// saved, so the frames are written over themselves: at once, for whoever syncs the log next, and
/// again before this object's next try.
class LogSync {
public:
  /// `from` is where the log was last known to be durable. Returns how far the frames are intact
  /// if it had to look, since the cache may have dropped some after a failure.
  std::optional<std::uint64_t> sync(io::FileSystem& fs, io::File& log, const LogId& id,
                                    LogPosition from) {
    const auto intact_end = has_failed_ ? write_frames_again(fs, log, id, from) : std::nullopt;
    try {
      log.sync();
    } catch (const Error&) {
      has_failed_ = true;
      write_frames_again(fs, log, id, from);
      throw;
    }
    has_failed_ = false;
    return intact_end;
  }

private:
  /// Nothing when the log is gone, or is another user's, which only they can mend.
  static std::optional<std::uint64_t> write_frames_again(io::FileSystem& fs, const io::File& log,
                                                         const LogId& id, LogPosition from) {
    std::unique_ptr<io::File> file;
    try {
      file = fs.try_open(log.path(), io::OpenMode::write);
    } catch (const Error& error) {
      if (error.code() != std::errc::permission_denied) {
        throw;
      }
    }
    if (!file) {
      return std::nullopt;
    }
    // Only bytes that have just passed their checksums are written, so a bad read harms nothing.
    constexpr std::size_t step_bytes = 1 << 20;
    io::ByteBuffer buffer;
    FrameReader reader(*file, id, from, buffer);
    std::string frames;
    while (true) {
      const auto next = reader.next();
      const Frame* frame = std::get_if<Frame>(&next);
      if (frame != nullptr) {
        frames.append(frame->payload.data() - FrameHeader::size_bytes,
                      FrameHeader::size_bytes + frame->payload.size());
      }
      if (frame == nullptr || frames.size() >= step_bytes) {
        file->write_at(reader.position().offset - frames.size(), frames);
        frames.clear();
      }
      if (frame == nullptr) {
        return reader.position().offset;
      }
    }
  }

  bool has_failed_ = false;
};

} // namespace tailrace::binlog
