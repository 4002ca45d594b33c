#include "tailrace/ingest/files/input_file.hpp"

#include <fcntl.h>
#include <filesystem>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tailrace/io/checksum.hpp"
#include "tailrace/io/posix_file_system.hpp"

namespace tailrace::ingest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t read_bytes = 256 << 10;
/// A pipe pauses once it has kept its reader waiting this long in all, or has flowed for that long.
constexpr auto most_waiting = 100ms;
constexpr auto most_flowing = 10s;

std::string display_name(const std::string& path) { return path == "-" ? "standard input" : path; }

template <class Call> std::size_t retrying(const std::string& name, Call call) {
  return static_cast<std::size_t>(io::checked(io::uninterrupted(call), "read", name));
}

} // namespace

void InputFile::Close::operator()(std::FILE* file) const {
  if (file != stdin) {
    std::fclose(file);
  }
}

std::optional<std::uint64_t> InputFile::size_unless_pipe(const std::string& path) {
  struct stat status{};
  if ((path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status)) != 0) {
    throw os_error(errno, "open", display_name(path));
  }
  if (S_ISDIR(status.st_mode)) {
    throw Error("this is a folder", path, "name its files, as in " + path + "/*.csv");
  }
  return S_ISREG(status.st_mode) ? std::optional<std::uint64_t>(status.st_size) : std::nullopt;
}

InputFile::InputFile(const std::string& path)
    : name_(display_name(path)), is_pipe_(!size_unless_pipe(path)) {
  file_.reset(path == "-" ? stdin : std::fopen(path.c_str(), "rbe"));
  if (!file_) {
    throw os_error(errno, "open", name_);
  }
}

InputFile::InputFile(std::string name, std::string_view head, ByteSource& source)
    : name_(std::move(name)) {
  std::string path = std::filesystem::temp_directory_path() / "tailrace-XXXXXX";
  const auto check = [&](bool succeeded) {
    if (!succeeded) {
      throw os_error(errno, "copy it to " + path, name_);
    }
  };
  const int created = ::mkostemp(path.data(), O_CLOEXEC);
  check(created >= 0);
  file_.reset(::fdopen(created, "w+b"));
  check(::unlink(path.c_str()) == 0 && file_ != nullptr);
  io::ByteBuffer bytes;
  bytes.append(head);
  for (Flow flow = Flow::going; flow != Flow::ended; bytes.clear()) {
    flow = source.read(bytes);
    check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
  }
  check(std::fflush(file_.get()) == 0 && ::lseek(descriptor(), 0, SEEK_SET) == 0);
}

bool InputFile::has_paused() {
  if (!flowing_since_) {
    return false;
  }
  const Clock::time_point start = Clock::now();
  const auto patience = std::chrono::ceil<std::chrono::milliseconds>(most_waiting - waited_);
  pollfd request{.fd = descriptor(), .events = POLLIN, .revents = 0};
  const bool is_ready =
      retrying(name_, [&] {
        return ::poll(&request, 1, static_cast<int>(std::max(patience, 0ms).count()));
      }) > 0;
  waited_ += Clock::now() - start;
  if (is_ready && ((request.revents & POLLHUP) != 0 || start - *flowing_since_ < most_flowing)) {
    return false;
  }
  flowing_since_.reset();
  waited_ = {};
  return true;
}

Flow InputFile::read(io::ByteBuffer& out) {
  if (is_pipe_ && has_paused()) {
    return Flow::paused;
  }
  const std::size_t kept = out.size();
  char* space = out.extend(read_bytes);
  const std::size_t size = retrying(name_, [&] { return ::read(descriptor(), space, read_bytes); });
  out.resize(kept + size);
  bytes_read_ += size;
  flowing_since_ = flowing_since_.value_or(Clock::now());
  return size == 0 ? Flow::ended : Flow::going;
}

std::uint64_t InputFile::hash() const {
  std::string block(read_bytes, '\0');
  std::uint64_t hash = 0;
  for (off_t offset = ::lseek(descriptor(), 0, SEEK_CUR);;) {
    const std::size_t size =
        retrying(name_, [&] { return ::pread(descriptor(), block.data(), block.size(), offset); });
    if (size == 0) {
      return hash;
    }
    hash = io::checksum({block.data(), size}, hash);
    offset += static_cast<off_t>(size);
  }
}

} // namespace tailrace::ingest
