#include "tailrace/ingest/files/input_stream.hpp"

#include <arrow/util/compression.h>
#include <fmt/format.h>
#include <iconv.h>

#include "tailrace/ingest/files/arrow_status.hpp"

namespace tailrace::ingest {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t step_bytes = 256 << 10;
/// A piece, what it is parsed to and its columns fit a core's cache together.
constexpr std::size_t piece_bytes = 448 << 10;
/// Twice the limit of a row, as the search for its end doubles what it has read.
constexpr std::size_t max_record_bytes = 64 << 20;

io::ByteBuffer copy_of(std::string_view bytes) {
  io::ByteBuffer copy;
  copy.resize(piece_bytes + step_bytes);
  copy.clear();
  copy.append(bytes);
  return copy;
}

class Decompressed : public ByteSource {
public:
  Decompressed(ByteSource& source, io::ByteBuffer head, const std::string& name,
               arrow::Compression::type type)
      : source_(&source), in_(std::move(head)), name_(name),
        decompressor_(
            value_of(value_of(arrow::util::Codec::Create(type), failure, name)->MakeDecompressor(),
                     failure, name)) {}

  Flow read(io::ByteBuffer& out) override {
    for (const std::size_t kept = out.size(); out.size() == kept;) {
      if (used_ == in_.size() && !has_more_output_) {
        in_.clear();
        used_ = 0;
        const Flow flow = source_->read(in_);
        if (flow == Flow::ended && !decompressor_->IsFinished()) {
          throw Error("the compressed file is cut short", name_, "copy it again");
        }
        if (flow != Flow::going) {
          return flow;
        }
      }
      if (decompressor_->IsFinished()) {
        check_status(decompressor_->Reset(), failure, name_);
      }
      auto* space = reinterpret_cast<std::uint8_t*>(out.extend(step_bytes));
      const auto step =
          value_of(decompressor_->Decompress(static_cast<std::int64_t>(in_.size() - used_),
                                             in_.as<std::uint8_t>() + used_, step_bytes, space),
                   failure, name_);
      used_ += step.bytes_read;
      out.resize(kept + step.bytes_written);
      has_more_output_ = step.bytes_written == step_bytes && !decompressor_->IsFinished();
    }
    return Flow::going;
  }

private:
  static constexpr const char* failure = "cannot decompress";

  ByteSource* source_;
  io::ByteBuffer in_;
  std::string name_;
  std::shared_ptr<arrow::util::Decompressor> decompressor_;
  std::size_t used_ = 0;
  bool has_more_output_ = false;
};

class Transcoded : public ByteSource {
public:
  Transcoded(ByteSource& source, io::ByteBuffer head, const std::string& name,
             const std::string& encoding)
      : source_(&source), in_(std::move(head)), name_(name), encoding_(encoding),
        converter_(::iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw Error("there is no encoding named " + encoding, "--encoding", "`iconv -l` lists them");
    }
  }
  Transcoded(const Transcoded&) = delete;
  Transcoded& operator=(const Transcoded&) = delete;
  ~Transcoded() override { ::iconv_close(converter_); }

  Flow read(io::ByteBuffer& out) override {
    while (!convert(out)) {
      const Flow flow = source_->read(in_);
      if (flow == Flow::ended && !in_.empty()) {
        refuse();
      }
      if (flow != Flow::going) {
        return flow;
      }
    }
    return Flow::going;
  }

private:
  bool convert(io::ByteBuffer& out) {
    const std::size_t kept = out.size();
    char* in = in_.data();
    std::size_t in_left = in_.size();
    std::size_t out_left = 4 * in_left;
    char* space = out.extend(out_left);
    const bool is_bad = in_left > 0 &&
                        ::iconv(converter_, &in, &in_left, &space, &out_left) == SIZE_MAX &&
                        errno == EILSEQ;
    out.resize(out.size() - out_left);
    offset_ += in_.size() - in_left;
    if (is_bad) {
      refuse();
    }
    in_ = copy_of({in, in_left});
    return out.size() > kept;
  }

  [[noreturn]] void refuse() const {
    throw Error(fmt::format("the bytes at offset {} are not {}", offset_, encoding_), name_,
                "name the file's encoding with --encoding");
  }

  ByteSource* source_;
  io::ByteBuffer in_;
  std::string name_;
  std::string encoding_;
  iconv_t converter_;
  std::uint64_t offset_ = 0;
};

std::string_view without_last_lines(std::string_view text, std::uint64_t count) {
  for (; count > 0 && !text.empty(); --count) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    text = text.substr(0, text.find_last_of("\r\n") + 1);
  }
  return text;
}

} // namespace

std::uint64_t count_line_ends(std::string_view text) {
  std::uint32_t count = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    count += static_cast<unsigned>(text[i - 1] == '\n') |
             (static_cast<unsigned>(text[i - 1] == '\r') & static_cast<unsigned>(text[i] != '\n'));
  }
  return count + (text.ends_with('\n') || text.ends_with('\r') ? 1 : 0);
}

std::size_t first_line_size(std::string_view text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const auto size = static_cast<std::size_t>(end - text.begin());
  return std::min(text.size(), size + (text.substr(size).starts_with("\r\n") ? 2 : 1));
}

InputStream::InputStream(InputFile& file) : file_(&file) {
  look_at_start();
  if (ahead().starts_with("\x1F\x8B")) {
    add_layer<Decompressed>(arrow::Compression::GZIP);
  } else if (ahead().starts_with("\x28\xB5\x2F\xFD") || ahead().starts_with("\x50\x2A\x4D\x18")) {
    add_layer<Decompressed>(arrow::Compression::ZSTD);
  }
  for (const auto& [start, what] : {std::pair{"PK\x03\x04"sv, "a zip archive or a spreadsheet"},
                                    {"\xD0\xCF\x11\xE0"sv, "a spreadsheet"},
                                    {"\xFD"
                                     "7zX"sv,
                                     "compressed with xz"},
                                    {"BZh91AY"sv, "compressed with bzip2"},
                                    {"ARROW1"sv, "an Arrow file"},
                                    {"\x89TRL"sv, "a Tailrace log"}}) {
    if (ahead().starts_with(start)) {
      throw Error(fmt::format("this is {}", what), name(),
                  "give CSV, TSV, JSON Lines or Parquet, plain or compressed with gzip or zstd");
    }
  }
}

void InputStream::look_at_start() {
  while (ahead().size() < 4 && !ahead().contains('\n') && read_more()) {
  }
}

ByteSource& InputStream::top() { return layers_.empty() ? *file_ : *layers_.back(); }

template <class Layer, class... Arguments>
void InputStream::add_layer(const Arguments&... arguments) {
  layers_.push_back(
      std::make_unique<Layer>(top(), std::exchange(buffer_, {}), name(), arguments...));
  flow_ = Flow::going;
  look_at_start();
}

void InputStream::read_as_text(const std::optional<std::string>& encoding) {
  if (encoding) {
    add_layer<Transcoded>(*encoding);
  } else if (ahead().starts_with("\xFF\xFE") || ahead().starts_with("\xFE\xFF")) {
    add_layer<Transcoded>(std::string("UTF-16"));
  }
  drop(ahead().starts_with("\uFEFF") ? 3 : 0);
  is_text_ = true;
  // The end may have come already, before it was known to need a line end.
  flow_ = flow_ == Flow::ended ? Flow::going : flow_;
}

bool InputStream::read_more() {
  if (flow_ == Flow::ended) {
    return false;
  }
  if (buffer_.size() > max_record_bytes) {
    // Rows wait here while the header is looked for, so a long line may have others before it.
    const bool is_one_line = lines_ahead().size() < max_record_bytes / 2;
    const std::uint64_t line = line_ + (is_one_line ? count_line_ends(lines_ahead()) : 0);
    throw Error("the row is past the limit of 32 MiB", fmt::format("{}:{}", name(), line),
                is_one_line ? "" : "look for a quote that is never closed");
  }
  flow_ = top().read(buffer_);
  if (flow_ == Flow::ended && is_text_ && !ahead().empty() && !ahead().ends_with('\n')) {
    buffer_.put('\n');
  }
  return true;
}

std::string_view InputStream::lines_ahead() const {
  // A CR at the very end may be half of a CRLF.
  const std::string_view text =
      ahead().substr(0, ahead().size() - (ahead().ends_with('\r') ? 1 : 0));
  return text.substr(0, text.find_last_of("\r\n") + 1);
}

void InputStream::drop(std::size_t size) {
  line_ += count_line_ends(ahead().substr(0, size));
  buffer_ = copy_of(ahead().substr(size));
}

std::optional<TextPiece> InputStream::next_piece(const FindEnd& find_end,
                                                 std::uint64_t footer_lines) {
  for (std::size_t wanted = piece_bytes;; wanted = 2 * buffer_.size()) {
    while (flow_ == Flow::going && buffer_.size() < wanted) {
      read_more();
    }
    const std::size_t end = find_end(without_last_lines(lines_ahead(), footer_lines));
    if (end > 0 || flow_ == Flow::paused) {
      TextPiece piece{std::exchange(buffer_, copy_of(ahead().substr(end))), line_,
                      flow_ == Flow::paused, flow_ == Flow::ended};
      piece.text.resize(end);
      line_ += count_line_ends(piece.text.view());
      flow_ = piece.pauses ? Flow::going : flow_;
      return piece;
    }
    if (flow_ == Flow::ended) {
      buffer_.resize(without_last_lines(ahead(), footer_lines).size());
      return std::nullopt;
    }
  }
}

const InputFile& InputStream::as_seekable() {
  return layers_.empty() && !file_->is_pipe() ? *file_ : copy_.emplace(name(), ahead(), top());
}

} // namespace tailrace::ingest
