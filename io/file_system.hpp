#pragma once

// The one door to stored files. Tests put a simulated disk behind it. Producers compile this
// header, so it is C++17.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/io/error.hpp"

namespace tailrace::io {

using Path = std::filesystem::path;

/// A read-only view of a file's first bytes, aligned to at least 64. It holds no descriptor and
/// stays valid when the file is closed, renamed or removed.
struct Mapping {
  std::shared_ptr<const char> data;
  std::size_t size = 0;

  std::string_view bytes() const { return {data.get(), size}; }
};

/// Bytes to lock, which need not exist in the file. A length of 0 reaches to infinity.
struct LockRange {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
};

enum class LockKind { shared, exclusive };

/// An open file. Any thread may call it. Every failure throws an Error that names the file.
class File {
public:
  virtual ~File() = default;

  virtual const Path& path() const = 0;
  virtual std::uint64_t size() const = 0;
  /// Returns fewer than `size` bytes only at the end of the file.
  virtual std::size_t read_at(std::uint64_t offset, char* data, std::size_t size) const = 0;
  /// Writes the parts one after another. A failure may leave some leading pages of them written;
  /// a write that lies within one 4 KiB page happens whole or not at all.
  virtual void write_parts_at(std::uint64_t offset, const std::string_view* parts,
                              std::size_t count) = 0;
  /// Makes the contents durable, but not the name. After a failure the unsynced bytes may still
  /// read back, yet no later sync saves them unless they are written again.
  virtual void sync() = 0;
  /// A hint that these bytes will be synced later.
  virtual void start_writeback(std::uint64_t offset, std::uint64_t size) = 0;
  /// Fails when the file is shorter than `size`.
  virtual Mapping map(std::uint64_t size) const = 0;
  /// Locks belong to this object, conflict with every other File (in this process too), and end
  /// with it or its process. An exclusive lock needs a writable file.
  virtual bool try_lock(LockKind kind, LockRange range) = 0;
  /// Whether another File holds any lock in the range.
  virtual bool is_locked(LockRange range) const = 0;

  void write_at(std::uint64_t offset, std::string_view bytes) { write_parts_at(offset, &bytes, 1); }
};

enum class OpenMode {
  read,
  write,           ///< reads and writes a file that exists
  create_new,      ///< fails when the file exists
  create_or_write, ///< keeps the contents of a file that exists
};

struct FileInfo {
  bool is_directory = false;
  std::uint64_t size = 0;
  std::int64_t modified_nanos = 0;
  /// With `inode`, a hint that a name still means the same bytes. Never identity.
  std::int64_t changed_nanos = 0;
  std::uint64_t inode = 0;
};

struct DirectoryEntry {
  std::string name;
  bool is_directory = false; ///< follows symbolic links
};

/// Any thread may call it. A change of names is durable only after `sync_directory`.
class FileSystem {
public:
  virtual ~FileSystem() = default;

  /// Null when the file, or the directory to create it in, does not exist.
  virtual std::unique_ptr<File> try_open(const Path& path, OpenMode mode) = 0;
  virtual std::optional<FileInfo> stat(const Path& path) = 0;
  /// Sorted by name. Empty when the directory does not exist.
  virtual std::vector<DirectoryEntry> list(const Path& directory) = 0;
  /// False when it exists already.
  virtual bool make_directory(const Path& path) = 0;
  /// Replaces a file at `to`, atomically.
  virtual void rename(const Path& from, const Path& to) = 0;
  /// Swaps two files or directories, atomically.
  virtual void exchange(const Path& first, const Path& second) = 0;
  /// Fails when `to` exists.
  virtual void hard_link(const Path& from, const Path& to) = 0;
  /// Removes a file or an empty directory. False when it does not exist.
  virtual bool remove(const Path& path) = 0;
  virtual void sync_directory(const Path& directory) = 0;

  /// Changes whenever unsynced data may have been lost. Safe in a file name.
  virtual std::string boot_id() = 0;
  /// Nanoseconds on a clock that all processes share and that never goes back within a boot.
  virtual std::uint64_t monotonic_nanos() = 0;
  /// When this machine started, on the clock of FileInfo's times.
  virtual std::int64_t boot_nanos() = 0;

  std::unique_ptr<File> open(const Path& path, OpenMode mode) {
    auto file = try_open(path, mode);
    if (!file) {
      throw os_error(ENOENT, "open", path.string());
    }
    return file;
  }
};

} // namespace tailrace::io
