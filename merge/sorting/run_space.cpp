#include "tailrace/merge/sorting/run_space.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace tailrace::merge {
namespace {

constexpr std::size_t region_bytes = 32 << 20;

std::size_t aligned(std::size_t size) { return (size + 15) / 16 * 16; }

std::shared_ptr<char> allocate_pages(std::size_t size) {
  void* data = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) {
    throw os_error(errno, "allocate memory for sorting", "");
  }
  return {static_cast<char*>(data), [size](char* start) { ::munmap(start, size); }};
}

/// One call in place of a fault for each page. Huge pages would be quicker still on bare metal, but
/// a virtual machine has often given just those back to its host, and then they take twice as long.
void touch_pages(char* start, std::size_t size) {
  constexpr int populate_write = 23; // MADV_POPULATE_WRITE, which older headers lack
  static const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % page_bytes;
      size > 2 * page_bytes) {
    ::madvise(start - lead, lead + size, populate_write);
  }
}

} // namespace

Place MemorySpace::put(std::string_view bytes) {
  char* target = nullptr;
  {
    const std::scoped_lock lock(mutex_);
    const std::size_t size = aligned(bytes.size());
    while (current_ < regions_.size() && regions_[current_].used + size > regions_[current_].size) {
      used_bytes_ += regions_[current_].size - regions_[current_].used;
      ++current_;
    }
    if (current_ == regions_.size()) {
      const std::size_t capacity = std::max(size, region_bytes);
      regions_.push_back({allocate_pages(capacity), capacity});
    }
    Region& region = regions_[current_];
    target = region.data.get() + region.used;
    region.used += size;
    used_bytes_ += size;
  }
  touch_pages(target, bytes.size());
  std::ranges::copy(bytes, target);
  return {target};
}

std::uint64_t MemorySpace::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

void MemorySpace::clear() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(regions_, [](const Region& region) { return region.size > region_bytes; });
  for (Region& region : regions_) {
    region.used = 0;
  }
  current_ = 0;
  used_bytes_ = 0;
}

Place SpillSpace::put(std::string_view bytes) {
  if (bytes.empty()) {
    return {""};
  }
  std::uint64_t offset = 0;
  {
    const std::scoped_lock lock(mutex_);
    if (!file_) {
      file_ = fs_->open(path_, io::OpenMode::create_new);
      fs_->remove(path_);
    }
    offset = size_bytes_;
    size_bytes_ += aligned(bytes.size());
  }
  file_->write_at(offset, bytes);
  return {nullptr, offset};
}

SpillViews::SpillViews(const SpillSpace& spill, std::size_t cuts, std::uint64_t mapped_bytes)
    : spill_(&spill), current_(spill.map()),
      cuts_a_mapping_(1 + (mapped_bytes / (1 + (current_.size / (cuts + 1))))),
      renewal_cut_(cuts_a_mapping_) {}

io::Mapping SpillViews::for_cut(std::size_t number) {
  const std::scoped_lock lock(mutex_);
  if (number >= renewal_cut_) {
    current_ = spill_->map();
    renewal_cut_ = number + cuts_a_mapping_;
  }
  return current_;
}

} // namespace tailrace::merge
