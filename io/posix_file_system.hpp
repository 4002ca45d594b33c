#pragma once

// The real Linux file system. Producers compile this header, so it is C++17.

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>

#include "tailrace/io/file_system.hpp"

namespace tailrace::io {

/// Runs a system call again while a signal interrupts it.
template <class Call> auto uninterrupted(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) {
    result = call();
  }
  return result;
}

/// Throws when a system call returned -1.
template <class Result> Result checked(Result result, const char* action, const Path& path) {
  if (result == -1) {
    const int number = errno;
    throw os_error(number, action, path.string());
  }
  return result;
}

inline std::int64_t to_nanos(const timespec& time) {
  return (std::int64_t{time.tv_sec} * 1'000'000'000) + time.tv_nsec;
}

class PosixFile final : public File {
public:
  PosixFile(int descriptor, Path path) : descriptor_(descriptor), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(descriptor_); }

  const Path& path() const override { return path_; }

  std::uint64_t size() const override {
    struct stat status{};
    checked(::fstat(descriptor_, &status), "measure", path_);
    return static_cast<std::uint64_t>(status.st_size);
  }

  std::size_t read_at(std::uint64_t offset, char* data, std::size_t size) const override {
    std::size_t done = 0;
    while (done < size) {
      const auto read = [&] {
        return ::pread(descriptor_, data + done, size - done, static_cast<off_t>(offset + done));
      };
      const ssize_t count = checked(uninterrupted(read), "read", path_);
      if (count == 0) {
        break;
      }
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  void write_parts_at(std::uint64_t offset, const std::string_view* parts,
                      std::size_t count) override {
    std::size_t written = 0; // of parts[0]
    while (count > 0) {
      std::array<iovec, 256> vectors;
      const std::size_t used = std::min(count, vectors.size());
      for (std::size_t i = 0; i < used; ++i) {
        const std::string_view part = parts[i].substr(i == 0 ? written : 0);
        vectors[i] = {const_cast<char*>(part.data()), part.size()};
      }
      const auto write = [&] {
        return ::pwritev(descriptor_, vectors.data(), static_cast<int>(used),
                         static_cast<off_t>(offset));
      };
      const auto step = static_cast<std::size_t>(checked(uninterrupted(write), "write", path_));
      offset += step;
      for (written += step; count > 0 && written >= parts->size(); ++parts, --count) {
        written -= parts->size();
      }
    }
  }

  void sync() override {
    checked(uninterrupted([&] { return ::fdatasync(descriptor_); }), "sync", path_);
  }

  void sync_with_metadata() {
    checked(uninterrupted([&] { return ::fsync(descriptor_); }), "sync", path_);
  }

  void start_writeback(std::uint64_t offset, std::uint64_t size) override {
    // Without a WAIT flag this does not consume a write error, so the next sync still reports it.
    ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                      SYNC_FILE_RANGE_WRITE);
  }

  Mapping map(std::uint64_t size) const override {
    if (const std::uint64_t actual = this->size(); actual < size) {
      throw Error("the file has " + std::to_string(actual) + " bytes, but should have " +
                      std::to_string(size),
                  path_.string());
    }
    if (size == 0) {
      return {};
    }
    void* address = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor_, 0);
    checked(address == MAP_FAILED ? -1 : 0, "map", path_);
    const auto unmap = [address, size](const char*) { ::munmap(address, size); };
    return {std::shared_ptr<const char>(static_cast<const char*>(address), unmap), size};
  }

  bool try_lock(LockKind kind, LockRange range) override {
    struct flock request = lock_request(kind, range);
    const int result = ::fcntl(descriptor_, F_OFD_SETLK, &request);
    if (result == -1 && (errno == EAGAIN || errno == EACCES)) {
      return false;
    }
    return checked(result, "lock", path_) == 0;
  }

  bool is_locked(LockRange range) const override {
    struct flock request = lock_request(LockKind::exclusive, range);
    checked(::fcntl(descriptor_, F_OFD_GETLK, &request), "test a lock", path_);
    return request.l_type != F_UNLCK;
  }

private:
  static struct flock lock_request(LockKind kind, LockRange range) {
    struct flock request{};
    request.l_type = kind == LockKind::shared ? F_RDLCK : F_WRLCK;
    request.l_whence = SEEK_SET;
    request.l_start = static_cast<off_t>(range.start);
    request.l_len = static_cast<off_t>(range.length);
    return request;
  }

  int descriptor_;
  Path path_;
};

class PosixFileSystem final : public FileSystem {
public:
  std::unique_ptr<File> try_open(const Path& path, OpenMode mode) override {
    // O_NONBLOCK keeps a stray named pipe from hanging us, and does nothing to regular files.
    const int flags = O_CLOEXEC | O_NONBLOCK | (mode == OpenMode::read ? O_RDONLY : O_RDWR) |
                      (mode == OpenMode::create_new ? O_CREAT | O_EXCL : 0) |
                      (mode == OpenMode::create_or_write ? O_CREAT : 0);
    const int descriptor = uninterrupted([&] { return ::open(path.c_str(), flags, 0666); });
    if (is_missing(descriptor)) {
      return nullptr;
    }
    return std::make_unique<PosixFile>(checked(descriptor, "open", path), path);
  }

  std::optional<FileInfo> stat(const Path& path) override {
    struct stat status{};
    const int result = ::stat(path.c_str(), &status);
    if (is_missing(result)) {
      return std::nullopt;
    }
    checked(result, "examine", path);
    return FileInfo{S_ISDIR(status.st_mode), static_cast<std::uint64_t>(status.st_size),
                    to_nanos(status.st_mtim), to_nanos(status.st_ctim), status.st_ino};
  }

  std::vector<DirectoryEntry> list(const Path& directory) override {
    std::vector<DirectoryEntry> entries;
    std::error_code code;
    for (std::filesystem::directory_iterator next(directory, code), end; !code && next != end;
         next.increment(code)) {
      std::error_code vanished;
      entries.push_back({next->path().filename().string(), next->is_directory(vanished)});
    }
    if (code && code != std::errc::no_such_file_or_directory) {
      throw os_error(code.value(), "list", directory.string());
    }
    std::sort(entries.begin(), entries.end(),
              [](const DirectoryEntry& a, const DirectoryEntry& b) { return a.name < b.name; });
    return entries;
  }

  bool make_directory(const Path& path) override {
    const int result = ::mkdir(path.c_str(), 0777);
    return !(result == -1 && errno == EEXIST) && checked(result, "create", path) == 0;
  }

  void rename(const Path& from, const Path& to) override {
    checked(::rename(from.c_str(), to.c_str()), "rename", from);
  }

  void exchange(const Path& first, const Path& second) override {
    checked(::renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE),
            "exchange", second);
  }

  void hard_link(const Path& from, const Path& to) override {
    checked(::link(from.c_str(), to.c_str()), "link", to);
  }

  bool remove(const Path& path) override {
    const int result = std::remove(path.c_str());
    return !is_missing(result) && checked(result, "remove", path) == 0;
  }

  void sync_directory(const Path& directory) override {
    const int descriptor = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    PosixFile(checked(descriptor, "open", directory), directory).sync_with_metadata();
  }

  std::string boot_id() override {
    static const std::string id = [this] {
      std::string text(36, '\0');
      open("/proc/sys/kernel/random/boot_id", OpenMode::read)->read_at(0, text.data(), text.size());
      return text;
    }();
    return id;
  }

  std::uint64_t monotonic_nanos() override {
    return static_cast<std::uint64_t>(read_clock(CLOCK_MONOTONIC));
  }

  std::int64_t boot_nanos() override {
    return read_clock(CLOCK_REALTIME) - read_clock(CLOCK_BOOTTIME);
  }

private:
  static std::int64_t read_clock(clockid_t clock) {
    timespec now{};
    ::clock_gettime(clock, &now);
    return to_nanos(now);
  }

  static bool is_missing(int result) { return result == -1 && errno == ENOENT; }
};

/// It has no state, so one serves the whole process.
inline FileSystem& real_file_system() {
  static PosixFileSystem instance;
  return instance;
}

} // namespace tailrace::io
