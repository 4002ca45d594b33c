#include "tailrace/binlog/log_file.hpp"

#include <zstd.h>

namespace tailrace::binlog {
namespace {

/// The plain bytes of a zstd file. One that is cut short, as in mid-copy, reads as a shorter log.
class CompressedLog final : public io::File {
public:
  explicit CompressedLog(std::unique_ptr<io::File> file) : file_(std::move(file)) {}

  const io::Path& path() const override { return file_->path(); }

  std::uint64_t size() const override {
    while (decompress_more()) {
    }
    return window_offset_ + window_.size();
  }

  std::size_t read_at(std::uint64_t offset, char* data, std::size_t size) const override {
    if (offset < window_offset_) {
      ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
      window_.clear();
      input_ = {};
      window_offset_ = input_offset_ = 0;
    }
    std::size_t done = 0;
    while (done < size) {
      if (const std::uint64_t skip = offset + done - window_offset_; skip < window_.size()) {
        done += window_.view().copy(data + done, size - done, skip);
      } else if (!decompress_more()) {
        break;
      }
    }
    return done;
  }

  void write_parts_at(std::uint64_t /*offset*/, const std::string_view* /*parts*/,
                      std::size_t /*count*/) override {
    throw os_error(EBADF, "write", path());
  }
  io::Mapping map(std::uint64_t /*size*/) const override { throw os_error(ENODEV, "map", path()); }
  void sync() override { file_->sync(); }
  void start_writeback(std::uint64_t /*offset*/, std::uint64_t /*size*/) override {}
  bool try_lock(io::LockKind kind, io::LockRange range) override {
    return file_->try_lock(kind, range);
  }
  bool is_locked(io::LockRange range) const override { return file_->is_locked(range); }

private:
  static constexpr std::size_t step_bytes = 256 << 10;

  /// Replaces the window with the bytes that follow it. False at the end.
  bool decompress_more() const {
    window_offset_ += window_.size();
    window_.clear();
    ZSTD_outBuffer output{window_.extend(step_bytes), step_bytes, 0};
    window_.clear();
    while (true) {
      const std::size_t result = ZSTD_decompressStream(context_.get(), &output, &input_);
      if (ZSTD_isError(result) != 0) {
        throw BadCompression(std::string("the compressed log is damaged: ") +
                                 ZSTD_getErrorName(result),
                             path(), "restore it from a copy");
      }
      if (output.pos > 0) {
        window_.resize(output.pos);
        return true;
      }
      if (input_.pos == input_.size) {
        compressed_.resize(step_bytes);
        input_ = {compressed_.data(), file_->read_at(input_offset_, compressed_.data(), step_bytes),
                  0};
        input_offset_ += input_.size;
        if (input_.size == 0) {
          return false;
        }
      }
    }
  }

  std::unique_ptr<io::File> file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  mutable io::ByteBuffer compressed_;
  mutable ZSTD_inBuffer input_{};
  mutable std::uint64_t input_offset_ = 0;
  mutable io::ByteBuffer window_;
  mutable std::uint64_t window_offset_ = 0;
};

} // namespace

std::unique_ptr<io::File> try_open_log(io::FileSystem& fs, const io::Path& path) {
  auto file = fs.try_open(path, io::OpenMode::read);
  std::array<char, 4> magic{};
  for (int attempt = 0; file && attempt < 2 && magic[0] == 0; ++attempt) { // see read_header
    file->read_at(0, magic.data(), magic.size());
  }
  if (io::load<std::uint32_t>(magic.data()) == ZSTD_MAGICNUMBER) {
    return std::make_unique<CompressedLog>(std::move(file));
  }
  return file;
}

bool is_compressed(const io::File& log) {
  return dynamic_cast<const CompressedLog*>(&log) != nullptr;
}

LogFile open_log(io::FileSystem& fs, const io::Path& path) {
  auto file = try_open_log(fs, path);
  if (!file) {
    throw os_error(ENOENT, "open", path);
  }
  auto result = read_header(*file);
  if (auto* log = std::get_if<OpenedLog>(&result)) {
    return {std::move(file), std::move(*log)};
  }
  if (const auto* other = std::get_if<NotALog>(&result)) {
    throw Error(other->reason, path);
  }
  const auto* damaged = std::get_if<Damaged>(&result);
  throw Error(damaged != nullptr ? damaged->reason : "the file ends inside the log's header",
              path.string() + " at offset 0");
}

} // namespace tailrace::binlog
