#include "tailrace/index/tuple_set.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include <memory_resource>
#include <ranges>

#include "tailrace/index/row_refs.hpp"
#include "tailrace/index/tuple_ids.hpp"
#include "tailrace/io/checksum.hpp"
#include "tailrace/storage/bounds.hpp"

namespace tailrace::index {
namespace {

using binlog::ColumnView;

/// A size takes one byte, or this one and four more.
constexpr std::uint8_t long_size = 255;

void put_size(std::size_t size, io::ByteBuffer& out) {
  out.put(static_cast<std::uint8_t>(std::min<std::size_t>(size, long_size)));
  if (size >= long_size) {
    out.put(static_cast<std::uint32_t>(size));
  }
}

/// The bytes that follow a size.
std::string_view sized_bytes(const char* start) {
  const auto size = io::load<std::uint8_t>(start);
  return size != long_size ? std::string_view(start + 1, size)
                           : std::string_view(start + 5, io::load<std::uint32_t>(start + 1));
}

/// Equal values give equal bytes, and no value's bytes start with another's.
void put_value(const ColumnView& key, std::size_t row, io::ByteBuffer& out) {
  TAILRACE_ASSERT(!key.type.is_array);
  if (key.is_null(row)) {
    put_size(0, out);
    return;
  }
  binlog::visit(key.type.scalar, [&]<class T>(T) {
    const T value = key.at<T>(row);
    if constexpr (binlog::is_text_v<T>) {
      put_size(1 + value.size(), out);
      out.append(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      put_size(1, out);
      out.put(storage::order_key(value));
    } else {
      put_size(1, out);
      out.put(value);
    }
  });
}

/// A stored tuple is its address. One that is looked for is its bytes.
struct SameBytes {
  using is_transparent = void; // NOLINT(readability-identifier-naming): the set's name for it

  static std::string_view bytes_of(const char* stored) { return sized_bytes(stored); }
  static std::string_view bytes_of(std::string_view bytes) { return bytes; }

  std::size_t operator()(const auto& tuple) const {
    const std::string_view bytes = bytes_of(tuple);
    return bytes.size() <= 8 ? io::load_short(bytes) : io::checksum(bytes);
  }
  bool operator()(const auto& a, const auto& b) const { return bytes_of(a) == bytes_of(b); }
};

} // namespace

struct TupleSet::State {
  std::pmr::monotonic_buffer_resource memory;
  boost::unordered_flat_set<const char*, SameBytes, SameBytes> tuples;

  bool has(std::span<const ColumnView> keys, std::size_t row, io::ByteBuffer& bytes) const {
    bytes.clear();
    for (const ColumnView& key : keys) {
      put_value(key, row, bytes);
    }
    return tuples.contains(bytes.view());
  }

  /// Whether it has all of a single key's dictionary, which needs no look at the rows.
  bool has_entries(const ColumnView& key, io::ByteBuffer& bytes) const {
    if (key.codes == nullptr || key.validity != nullptr || key.dictionary_size > key.rows / 4) {
      return false;
    }
    const ColumnView entries = key.dictionary();
    return std::ranges::all_of(std::views::iota(std::size_t{0}, entries.rows),
                               [&](std::size_t entry) { return has({&entries, 1}, entry, bytes); });
  }
};

TupleSet::TupleSet() : state_(std::make_unique<State>()) {}
TupleSet::~TupleSet() = default;

std::size_t TupleSet::size() const { return state_->tuples.size(); }

std::vector<std::uint32_t> TupleSet::add(std::span<const ColumnView> keys) {
  io::ByteBuffer bytes;
  if (keys.size() == 1 && state_->has_entries(keys[0], bytes)) {
    return {};
  }
  std::vector<std::uint32_t> rows = all_rows(keys.front().rows);
  if (const auto mixed = mix_codes(keys, 16 * rows.size())) {
    rows = rows_with_new_codes(*mixed, rows);
  }
  std::vector<std::uint32_t> new_rows;
  io::ByteBuffer sized;
  for (const std::uint32_t row : rows) {
    if (!state_->has(keys, row, bytes)) {
      sized.clear();
      put_size(bytes.size(), sized);
      sized.append(bytes.view());
      auto* stored = static_cast<char*>(state_->memory.allocate(sized.size(), 1));
      io::copy_bytes(stored, sized.view());
      state_->tuples.insert(static_cast<const char*>(stored));
      new_rows.push_back(row);
    }
  }
  return new_rows;
}

} // namespace tailrace::index
