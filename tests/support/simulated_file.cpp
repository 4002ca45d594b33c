#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "tailrace/tests/support/simulated_machine.hpp"

namespace tailrace::testing {
namespace {

constexpr std::uint64_t page_bytes = 4096;
constexpr std::align_val_t mapping_alignment{64};

bool overlap(io::LockRange a, io::LockRange b) {
  const auto end = [](io::LockRange range) {
    return range.length == 0 ? UINT64_MAX : range.start + range.length;
  };
  return a.start < end(b) && b.start < end(a);
}

class SimulatedFile final : public io::File {
public:
  SimulatedFile(std::shared_ptr<SimulatedProcessState> process, NodeId node, io::Path path,
                bool writable)
      : descriptor_{std::move(process), node}, path_(std::move(path)), writable_(writable),
        entry_(machine().descriptors.emplace(node, &descriptor_)) {
    ++descriptor_.process->descriptors;
  }
  SimulatedFile(const SimulatedFile&) = delete;
  SimulatedFile& operator=(const SimulatedFile&) = delete;
  ~SimulatedFile() override {
    const std::scoped_lock lock(machine().mutex);
    machine().descriptors.erase(entry_);
    --descriptor_.process->descriptors;
  }

  const io::Path& path() const override { return path_; }

  std::uint64_t size() const override {
    const SimulatedCall call = begin(Operation::examine);
    call.fail_if_struck();
    return cached().size();
  }

  std::size_t read_at(std::uint64_t offset, char* data, std::size_t size) const override {
    const SimulatedCall call = begin(Operation::read);
    call.fail_if_struck();
    const std::size_t count = offset < cached().size() ? cached().copy(data, size, offset) : 0;
    if (call.fault() == FaultKind::zeros && count > 0) {
      const std::size_t from = machine().random.one_in(2) ? 0 : machine().random.below(count);
      std::memset(data + from, 0, count - from);
    }
    return count;
  }

  void write_parts_at(std::uint64_t offset, const std::string_view* parts,
                      std::size_t count) override {
    std::string bytes;
    std::for_each_n(parts, count, [&](std::string_view part) { bytes += part; });
    const SimulatedCall call = begin(Operation::write);
    if (!writable_) {
      throw os_error(EBADF, "write", path_.string());
    }
    if (call.fault() && !bytes.empty()) {
      const std::uint64_t stop = offset + machine().random.below(bytes.size());
      bytes.resize(std::max(offset, stop / page_bytes * page_bytes) - offset);
    }
    if (!bytes.empty()) {
      check_mappings(offset, bytes);
      SimulatedNode& node = machine().tree.edit(descriptor_.node);
      node.contents.write(offset, std::move(bytes));
      node.modified_nanos = node.changed_nanos = machine().wall_nanos();
    }
    call.fail_if_struck();
  }

  void sync() override {
    const SimulatedCall call = begin(Operation::sync);
    SimulatedContents& contents = machine().tree.edit(descriptor_.node).contents;
    if (!call.fault()) {
      contents.sync();
    } else if (call.fault() == FaultKind::io_error || call.fault() == FaultKind::no_space) {
      contents.fail_sync();
      const auto [first, last] = machine().descriptors.equal_range(descriptor_.node);
      std::for_each(first, last, [](const auto& entry) { entry.second->has_sync_error = true; });
    }
    const bool has_error = std::exchange(descriptor_.has_sync_error, false);
    call.fail_if_struck();
    if (has_error) {
      throw os_error(EIO, "sync", path_.string());
    }
  }

  void start_writeback(std::uint64_t /*offset*/, std::uint64_t /*size*/) override {}

  /// A copy of exactly this size, so that a sanitizer sees any access past its end.
  io::Mapping map(std::uint64_t size) const override {
    const SimulatedCall call = begin(Operation::map);
    call.fail_if_struck();
    if (cached().size() < size) {
      throw Error("the file has " + std::to_string(cached().size()) + " bytes, but should have " +
                      std::to_string(size),
                  path_.string());
    }
    if (size == 0) {
      return {};
    }
    const std::shared_ptr<char> data(
        static_cast<char*>(operator new(size, mapping_alignment)),
        [](char* bytes) { operator delete(bytes, mapping_alignment); });
    cached().copy(data.get(), size);
    auto& mappings = machine().mappings[descriptor_.node];
    std::erase_if(mappings, [](const SimulatedMapping& old) { return old.data.expired(); });
    mappings.push_back({descriptor_.process, data, size});
    return {data, size};
  }

  bool try_lock(io::LockKind kind, io::LockRange range) override {
    const SimulatedCall call = begin(Operation::examine);
    call.fail_if_struck();
    if (kind == io::LockKind::exclusive && !writable_) {
      throw os_error(EBADF, "lock", path_.string());
    }
    if (conflicts(kind, range)) {
      return false;
    }
    descriptor_.locks.emplace_back(kind, range);
    return true;
  }

  bool is_locked(io::LockRange range) const override {
    const SimulatedCall call = begin(Operation::examine);
    call.fail_if_struck();
    return conflicts(io::LockKind::exclusive, range);
  }

private:
  SimulatedMachine& machine() const { return *descriptor_.process->machine; }
  const std::string& cached() const {
    return machine().tree.at(descriptor_.node).contents.cached();
  }
  SimulatedCall begin(Operation operation) const {
    return {*descriptor_.process, operation, path_};
  }

  bool conflicts(io::LockKind kind, io::LockRange range) const {
    const auto [first, last] = machine().descriptors.equal_range(descriptor_.node);
    return std::any_of(first, last, [&](const auto& entry) {
      const SimulatedDescriptor& other = *entry.second;
      return &other != &descriptor_ && other.process->is_alive() &&
             std::ranges::any_of(other.locks, [&](const auto& held) {
               return overlap(held.second, range) &&
                      (kind == io::LockKind::exclusive || held.first == io::LockKind::exclusive);
             });
    });
  }

  void check_mappings(std::uint64_t offset, std::string_view bytes) const {
    const auto found = machine().mappings.find(descriptor_.node);
    if (found == machine().mappings.end()) {
      return;
    }
    for (const SimulatedMapping& mapping : found->second) {
      const auto process = mapping.process.lock();
      if (offset < mapping.size && !mapping.data.expired() && process && process->is_alive()) {
        const std::string_view mapped = bytes.substr(0, mapping.size - offset);
        if (cached().compare(offset, mapped.size(), mapped) != 0) {
          assertion_failed("mapped bytes never to change", path_.c_str(), static_cast<int>(offset));
        }
      }
    }
  }

  SimulatedDescriptor descriptor_;
  io::Path path_;
  bool writable_;
  decltype(SimulatedMachine::descriptors)::iterator entry_;
};

} // namespace

std::unique_ptr<io::File> open_simulated_file(std::shared_ptr<SimulatedProcessState> process,
                                              NodeId node, io::Path path, bool writable) {
  return std::make_unique<SimulatedFile>(std::move(process), node, std::move(path), writable);
}

} // namespace tailrace::testing
