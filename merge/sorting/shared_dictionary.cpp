#include "tailrace/merge/sorting/shared_dictionary.hpp"

namespace tailrace::merge {
namespace {

using binlog::ColumnView;

/// What a string takes in the hash table and in each thread's LocalDictionary, roughly.
constexpr std::uint64_t entry_overhead_bytes = 64;
/// A block this small may be plain only because its strings had no room to repeat.
constexpr std::size_t small_block_rows = 4096;
/// Longer strings are not coded, since row groups are sized as if codes were all there is.
constexpr std::size_t max_mean_entry_bytes = 256;

} // namespace

SharedDictionary::SharedDictionary(binlog::Type type, bool always, std::uint64_t max_bytes)
    : ids_(type), entries_(ids_.entries()), always_(always), max_bytes_(max_bytes) {}

ColumnView SharedDictionary::encode(const ColumnView& view, io::ByteBuffer& buffer) {
  const ColumnView column = view; // a copy that the stores cannot alias
  const bool is_coded = column.codes != nullptr;
  const ColumnView strings = is_coded ? column.dictionary() : column;
  const std::size_t bytes = strings.offsets[strings.rows] - strings.offsets[0];
  const bool is_worthwhile = (is_coded || column.rows <= small_block_rows || bytes == 0) &&
                             bytes <= strings.rows * max_mean_entry_bytes;
  buffer.resize(column.rows * sizeof(std::uint32_t));
  auto* codes = buffer.as<std::uint32_t>();
  std::vector<std::uint32_t> shared(is_coded ? strings.rows : 0);
  {
    const std::scoped_lock lock(mutex_);
    if (!(always_ || is_worthwhile) ||
        ids_.size_bytes() + (ids_.size() * entry_overhead_bytes) > max_bytes_) {
      return column;
    }
    ids_.ids_of(strings, is_coded ? shared.data() : codes);
    entries_ = ids_.entries();
  }
  for (std::size_t row = 0; is_coded && row < column.rows; ++row) {
    codes[row] = shared[column.code(row)];
  }
  return {code_type, column.rows, column.validity, column.validity_offset, buffer.data()};
}

ColumnView LocalDictionary::decode(const ColumnView& view, const ColumnView& entries) {
  const ColumnView shared = view;
  local_codes_.resize(std::max(local_codes_.size(), entries.rows));
  codes_.resize(shared.rows);
  used_.clear();
  std::uint32_t* const local = local_codes_.data();
  std::uint32_t* const codes = codes_.data();
  const auto local_code = [&](std::size_t row) {
    const auto code = shared.at<std::uint32_t>(row);
    if (local[code] == 0) [[unlikely]] {
      used_.push_back(code);
      local[code] = static_cast<std::uint32_t>(used_.size());
    }
    return local[code] - 1;
  };
  if (shared.validity == nullptr) {
    for (std::size_t row = 0; row < shared.rows; ++row) {
      codes[row] = local_code(row);
    }
  } else {
    std::ranges::fill(codes_, 0);
    each_valid_row(shared, [&](std::size_t row) { codes[row] = local_code(row); });
  }
  for (const std::uint32_t code : used_) {
    local_codes_[code] = 0;
  }
  entries_.emplace(entries.type).gather(entries, used_.data(), used_.size());
  ColumnView text = entries_->view();
  text.rows = shared.rows;
  text.validity = shared.validity;
  text.validity_offset = shared.validity_offset;
  text.codes = reinterpret_cast<const char*>(codes_.data());
  text.code_bytes = sizeof(std::uint32_t);
  text.dictionary_size = used_.size();
  return text;
}

} // namespace tailrace::merge
