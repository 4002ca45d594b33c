#pragma once

// Where sorted runs are kept: in memory until the budget is spent, and then in a file.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "tailrace/io/file_system.hpp"

namespace tailrace::merge {

/// Some stored bytes, aligned to 16.
struct Place {
  const char* memory = nullptr;
  std::uint64_t offset = 0; ///< in the file, when they are not in memory

  const char* in(const io::Mapping& spill) const {
    return memory != nullptr ? memory : spill.data.get() + offset;
  }
};

/// Any thread may call it.
class RunSpace {
public:
  virtual ~RunSpace() = default;
  virtual Place put(std::string_view bytes) = 0;
};

class MemorySpace final : public RunSpace {
public:
  Place put(std::string_view bytes) override;
  std::uint64_t used_bytes() const;
  /// Forgets what it holds, and keeps the memory for what comes next.
  void clear();

private:
  struct Region {
    std::shared_ptr<char> data;
    std::size_t size = 0;
    std::size_t used = 0;
  };

  mutable std::mutex mutex_;
  std::vector<Region> regions_;
  std::size_t current_ = 0;
  std::uint64_t used_bytes_ = 0;
};

/// The file is made when it is first needed, and has no name from then on.
class SpillSpace final : public RunSpace {
public:
  SpillSpace(io::FileSystem& fs, io::Path path) : fs_(&fs), path_(std::move(path)) {}

  Place put(std::string_view bytes) override;
  /// What has been put so far; call it while no thread is in `put`. Pages stay resident as long as
  /// their mapping lives, so take one for each piece of work.
  io::Mapping map() const { return file_ ? file_->map(file_->size()) : io::Mapping{}; }

private:
  io::FileSystem* fs_;
  io::Path path_;
  std::mutex mutex_;
  std::unique_ptr<io::File> file_;
  std::uint64_t size_bytes_ = 0;
};

/// Mappings of the spill for cuts that are worked on in order. The system maps the pages around
/// each one that is touched, and those are the next cuts' rows, so neighbours share a mapping.
class SpillViews {
public:
  /// One mapping serves cuts of about `mapped_bytes` in all.
  SpillViews(const SpillSpace& spill, std::size_t cuts, std::uint64_t mapped_bytes);

  /// Any thread may call it.
  io::Mapping for_cut(std::size_t number);

private:
  const SpillSpace* spill_;
  std::mutex mutex_;
  io::Mapping current_;
  std::size_t cuts_a_mapping_;
  std::size_t renewal_cut_;
};

} // namespace tailrace::merge
