#pragma once

// What a sender may ask of a server. docs/shipping.md gives the messages and their bytes.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/binlog/frame.hpp"

namespace tailrace::ship {

/// Of one `ask`, and from one `sync` to the next. A server has a file open for each of the latter.
inline constexpr std::size_t max_logs_asked = 256;
inline constexpr std::size_t max_logs_begun = 32;
/// An `append` or an `ask` ends with the frame or header that takes it past this.
inline constexpr std::size_t batch_bytes = std::size_t{256} << 10U;
inline constexpr std::size_t max_append_bytes =
    batch_bytes + binlog::FrameHeader::size_bytes + binlog::max_frame_bytes;

/// How far a copy of a log reaches, with enough of its last frame to know that frame again.
struct Mark {
  binlog::LogPosition position;
  /// Zero when there is no frame to know.
  std::uint64_t last_frame_offset = 0;
  std::uint64_t last_frame_checksum = 0;
  bool is_closed = false;

  bool operator==(const Mark&) const = default;
};

/// The numbers are sent.
enum class Standing : std::uint8_t {
  absent = 0,   ///< the server has nothing of the log; the mark is where its frames start
  mirrored = 1, ///< the bytes up to the mark are durable
  taken_in = 2, ///< the log ended at the mark, and a checkpoint holds all its rows
  given_up = 3, ///< it ended at the mark, and `log skip` left some of it out
  refused = 4,
};

struct Receipt {
  Standing standing = Standing::absent;
  Mark mark;
  std::string refusal;

  bool is_final() const { return standing == Standing::taken_in || standing == Standing::given_up; }
};

/// One conversation with a server, from one thread. A log is named by the bytes of its header.
/// Trouble with one log comes back in its receipt; a throw ends the conversation.
class Destination {
public:
  virtual ~Destination() = default;

  /// One receipt for each header. It creates nothing.
  virtual std::vector<Receipt> ask(const std::vector<std::string>& headers) = 0;
  /// The appends that follow are to this log. They are dropped unless the server's copy ends at
  /// `from`, and so are those to later logs of its location, until `sync`.
  virtual void begin(const std::string& header, const Mark& from) = 0;
  /// Whole frames.
  virtual void append(std::string_view frames) = 0;
  /// Makes the appends durable, and gives one receipt for each `begin`.
  virtual std::vector<Receipt> sync() = 0;
};

} // namespace tailrace::ship
