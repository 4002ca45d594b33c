#include "tailrace/query/sql/memory_ceiling.hpp"

#include <duckdb/main/config.hpp>

namespace tailrace::query {
namespace {

using duckdb::Allocator;
using duckdb::data_ptr_t;
using duckdb::idx_t;
using duckdb::PrivateAllocatorData;

std::atomic<std::uint64_t> process_ceiling_bytes = 0;
std::atomic<std::uint64_t> process_allocated_bytes = 0;

/// Gives null, which DuckDB reports as being out of memory, in place of passing the ceiling.
template <class Allocate> data_ptr_t within_ceiling(idx_t size, Allocate allocate) {
  const data_ptr_t block =
      (process_allocated_bytes += size) <= process_ceiling_bytes ? allocate() : nullptr;
  if (block == nullptr) {
    process_allocated_bytes -= size;
  }
  return block;
}

duckdb::unique_ptr<Allocator> counting_allocator() {
  const auto allocate = [](PrivateAllocatorData* data, idx_t size) {
    return within_ceiling(size, [&] { return Allocator::DefaultAllocate(data, size); });
  };
  const auto release = [](PrivateAllocatorData* data, data_ptr_t block, idx_t size) {
    Allocator::DefaultFree(data, block, size);
    process_allocated_bytes -= size;
  };
  const auto resize = [](PrivateAllocatorData* data, data_ptr_t block, idx_t old_size, idx_t size) {
    const data_ptr_t moved = within_ceiling(
        size, [&] { return Allocator::DefaultReallocate(data, block, old_size, size); });
    process_allocated_bytes -= moved != nullptr ? old_size : 0;
    return moved;
  };
  return duckdb::make_uniq<Allocator>(+allocate, +release, +resize, nullptr);
}

} // namespace

void set_memory_ceiling(duckdb::DBConfig& config, std::uint64_t ceiling_bytes) {
  process_ceiling_bytes = ceiling_bytes;
  // Kept, since what it has given out goes back to it.
  static const auto original = std::exchange(Allocator::DefaultAllocatorReference(),
                                             duckdb::shared_ptr<Allocator>(counting_allocator()));
  config.allocator = counting_allocator();
}

} // namespace tailrace::query
