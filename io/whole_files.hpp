#pragma once

// Steps made of several FileSystem calls. Producers compile this header, so it is C++17.

#include <algorithm>

#include "tailrace/io/file_system.hpp"

namespace tailrace::io {

/// Creates a directory and its parents. Their names are not durable yet: see `sync_names`.
inline void make_directories(FileSystem& fs, const Path& path) {
  if (path.empty() || fs.stat(path)) {
    return;
  }
  make_directories(fs, path.parent_path());
  fs.make_directory(path);
}

/// Makes the names in `directory` durable, and those in `levels` directories above it.
inline void sync_names(FileSystem& fs, Path directory, int levels) {
  for (int level = 0; level <= levels; ++level, directory = directory.parent_path()) {
    fs.sync_directory(directory.empty() ? Path(".") : directory);
  }
}

/// Creates a directory and its parents, and makes the name of each that was missing durable.
inline void make_durable_directories(FileSystem& fs, const Path& path) {
  const Path parent = path.parent_path();
  if (!parent.empty() && !fs.stat(parent)) {
    make_durable_directories(fs, parent);
  } else if (parent.has_relative_path()) {
    // Whoever created the parent may have died before syncing its name.
    try {
      sync_names(fs, parent.parent_path(), 0);
    } catch (const Error& error) {
      if (error.code() != std::errc::permission_denied &&
          error.code() != std::errc::invalid_argument) { // from a file system that cannot sync
        throw;
      }
    }
  }
  fs.make_directory(path);
  sync_names(fs, parent, 0);
}

/// A file's contents, or nothing when it does not exist. Refuses one past `max_bytes`.
inline std::optional<std::string> read_file(FileSystem& fs, const Path& path,
                                            std::uint64_t max_bytes) {
  const auto file = fs.try_open(path, OpenMode::read);
  if (!file) {
    return std::nullopt;
  }
  const std::uint64_t size = file->size();
  if (size > max_bytes) {
    throw Error("the file has " + std::to_string(size) + " bytes, past the limit of " +
                    std::to_string(max_bytes),
                path.string());
  }
  std::string bytes(size, '\0');
  bytes.resize(file->read_at(0, bytes.data(), bytes.size()));
  return bytes;
}

enum class Durability { visible, durable };

inline Path staged_path(const Path& path) {
  return path.parent_path() / ("." + path.filename().string() + ".new");
}

/// Writes the contents that renaming `staged_path` will give `path`.
inline void stage_file(FileSystem& fs, const Path& path, std::string_view bytes,
                       Durability durability) {
  const Path staged = staged_path(path);
  fs.remove(staged);
  const auto file = fs.open(staged, OpenMode::create_new);
  file->write_at(0, bytes);
  if (durability == Durability::durable) {
    file->sync();
  }
}

/// Gives `path` these contents in one step. A failure leaves the old contents or the new.
/// Only one writer may replace a path at a time.
inline void replace_file(FileSystem& fs, const Path& path, std::string_view bytes,
                         Durability durability = Durability::durable) {
  stage_file(fs, path, bytes, durability);
  fs.rename(staged_path(path), path);
  if (durability == Durability::durable) {
    sync_names(fs, path.parent_path(), 0);
  }
}

/// Writes a range back over itself, so that the next sync saves it even when an earlier one
/// failed. The caller checks the bytes afterwards: the cache may have dropped them.
inline void write_again(File& file, std::uint64_t from, std::uint64_t to) {
  constexpr std::uint64_t step_bytes = 1 << 20;
  std::string buffer;
  for (; from < to; from += step_bytes) {
    buffer.resize(std::min(step_bytes, to - from));
    buffer.resize(file.read_at(from, buffer.data(), buffer.size()));
    file.write_at(from, buffer);
  }
}

/// Removes a file, or a directory with all that it holds.
inline void remove_tree(FileSystem& fs, const Path& path) {
  if (const auto info = fs.stat(path); info && info->is_directory) {
    for (const DirectoryEntry& entry : fs.list(path)) {
      remove_tree(fs, path / entry.name);
    }
  }
  fs.remove(path);
}

} // namespace tailrace::io
