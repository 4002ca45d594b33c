#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "tailrace/io/bytes.hpp"

namespace tailrace::ingest {

enum class Flow : std::uint8_t {
  /// Some bytes came.
  going,
  /// None came, and a pipe has kept those before waiting long enough that they should be used now.
  paused,
  ended,
};

/// Bytes that come in order.
class ByteSource {
public:
  virtual ~ByteSource() = default;

  /// Appends some bytes, or else says why not.
  virtual Flow read(io::ByteBuffer& out) = 0;
};

/// A user's file or pipe, on the real disk. Every failure throws an Error that names it.
class InputFile : public ByteSource {
public:
  /// `-` is standard input.
  explicit InputFile(const std::string& path);
  /// A temporary file, without a name on disk, of `head` and the rest of `source`.
  InputFile(std::string name, std::string_view head, ByteSource& source);

  /// Looks without opening, which would use up a named pipe. Throws when there is no such file.
  static std::optional<std::uint64_t> size_unless_pipe(const std::string& path);

  const std::string& name() const { return name_; }
  int descriptor() const { return ::fileno(file_.get()); }
  bool is_pipe() const { return is_pipe_; }
  /// Any thread may ask.
  std::uint64_t bytes_read() const { return bytes_read_; }

  Flow read(io::ByteBuffer& out) override;
  /// Of all that is left to read, which stays so. Not for a pipe.
  std::uint64_t hash() const;

private:
  using Clock = std::chrono::steady_clock;

  struct Close {
    void operator()(std::FILE* file) const;
  };

  bool has_paused();

  std::string name_;
  std::unique_ptr<std::FILE, Close> file_;
  bool is_pipe_ = false;
  std::atomic<std::uint64_t> bytes_read_ = 0;
  /// When the first byte since the last pause came, and how long reads have waited since.
  std::optional<Clock::time_point> flowing_since_;
  Clock::duration waited_{};
};

} // namespace tailrace::ingest
