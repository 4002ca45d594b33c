#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/ingest/files/input_file.hpp"

namespace tailrace::ingest {

/// Whole records of a text file, the last of which ends in a line end.
struct TextPiece {
  io::ByteBuffer text;
  std::uint64_t first_line = 1;
  /// The input paused after it.
  bool pauses = false;
  bool is_last = false;
};

/// A file's contents, decompressed, with a look ahead. The file must outlive it.
class InputStream {
public:
  /// Says how many leading bytes of some whole lines make whole records.
  using FindEnd = std::function<std::size_t(std::string_view lines)>;

  explicit InputStream(InputFile& file);

  const std::string& name() const { return file_->name(); }
  /// The number of the line that `ahead` starts in.
  std::uint64_t line() const { return line_; }
  std::string_view ahead() const { return buffer_.view(); }
  /// The whole lines of `ahead`.
  std::string_view lines_ahead() const;
  Flow flow() const { return flow_; }

  /// Waits for more bytes, a pause or the end. False at the end.
  bool read_more();
  void drop(std::size_t size);

  /// From now on it gives UTF-8 without a byte-order mark, and ends in a line end.
  void read_as_text(const std::optional<std::string>& encoding);
  /// The next records, up to the last `footer_lines` lines that are not empty. It may be empty when
  /// it pauses. What is in no whole record at the end stays `ahead`.
  std::optional<TextPiece> next_piece(const FindEnd& find_end, std::uint64_t footer_lines);

  /// The contents as a file that can be read at any offset, which `ahead` must still start.
  const InputFile& as_seekable();

private:
  void look_at_start();
  template <class Layer, class... Arguments> void add_layer(const Arguments&... arguments);
  ByteSource& top();

  InputFile* file_;
  std::vector<std::unique_ptr<ByteSource>> layers_;
  std::optional<InputFile> copy_;
  io::ByteBuffer buffer_;
  Flow flow_ = Flow::going;
  std::uint64_t line_ = 1;
  bool is_text_ = false;
};

/// A line ends in LF, CRLF or CR.
std::uint64_t count_line_ends(std::string_view text);
/// The size of the first line, with its end.
std::size_t first_line_size(std::string_view text);

} // namespace tailrace::ingest
