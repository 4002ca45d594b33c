#include "tailrace/query/batch.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>

#include "tailrace/index/row_refs.hpp"
#include "tailrace/index/tuple_ids.hpp"

namespace tailrace::query {
namespace {

std::vector<std::uint32_t> positions(const Mask& mask) {
  const std::size_t count = std::accumulate(mask.begin(), mask.end(), std::uint32_t{0});
  // Each row is written whether it passes or not, to avoid a branch, so one more must fit.
  std::vector<std::uint32_t> rows(count + 1);
  std::uint32_t* next = rows.data();
  const auto visit = [&next, passes = mask.data()](std::uint32_t row) {
    *next = row;
    next += passes[row];
  };
  std::uint32_t row = 0;
  for (; row + 8 <= mask.size(); row += 8) {
    if (io::load<std::uint64_t>(&mask[row]) != 0) {
#pragma GCC unroll 8
      for (std::uint32_t i = 0; i < 8; ++i) {
        visit(row + i);
      }
    }
  }
  for (; row < mask.size(); ++row) {
    visit(row);
  }
  rows.pop_back();
  return rows;
}

template <class Code> void tally_codes(const char* codes, std::size_t rows, std::int64_t* counts) {
  for (std::size_t row = 0; row < rows; ++row) {
    ++counts[io::load<Code>(codes + (row * sizeof(Code)))];
  }
}

/// How many of the selected rows, or of all when none is, have each entry. None is null.
std::vector<std::int64_t> count_codes(const binlog::ColumnView& column,
                                      const std::vector<std::uint32_t>& selection) {
  std::vector<std::int64_t> counts(column.dictionary_size);
  if (!selection.empty()) {
    for (const std::uint32_t row : selection) {
      ++counts[column.code(row)];
    }
  } else if (column.code_bytes == 1) {
    tally_codes<std::uint8_t>(column.codes, column.rows, counts.data());
  } else if (column.code_bytes == 2) {
    tally_codes<std::uint16_t>(column.codes, column.rows, counts.data());
  } else {
    tally_codes<std::uint32_t>(column.codes, column.rows, counts.data());
  }
  return counts;
}

} // namespace

Batch::Batch(const ScanUnit& unit) : source_(unit.source->load()) {
  if (!source_) {
    source_ = unit.source;
  }
  rows_ = source_->rows();
  if (!unit.ranges.empty()) {
    keep(unit.ranges, !unit.filter.is_always() || !unit.hint.is_always());
  }
  for (const Predicate& part : unit.filter.conjuncts()) {
    apply(part);
  }
  for (const Predicate& part : unit.hint.conjuncts()) {
    if (rows_ != 0 && is_cheap(part)) {
      apply(part);
    }
  }
  if (!mask_.empty()) {
    selection_ = positions(std::exchange(mask_, {}));
  }
  if (unit.counting && rows_ != 0) {
    count_equal_rows(*unit.counting);
  }
}

std::vector<std::uint32_t> Batch::passing_rows() const {
  return selection_.empty() ? index::all_rows(rows_) : selection_;
}

binlog::ColumnView Batch::column(Field field) {
  auto found = columns_.find(field);
  if (found == columns_.end()) {
    found = columns_.emplace(field, Window{first_, source_->read(field, first_, rows_)}).first;
  }
  return found->second.column.view.slice(first_ - found->second.first, rows_);
}

std::vector<binlog::ColumnView> Batch::columns(std::span<const Field> fields) {
  std::vector<binlog::ColumnView> views;
  for (const Field field : fields) {
    views.push_back(column(field));
  }
  return views;
}

/// Whether testing a hint here costs less than the reader's own test of the rows would.
bool Batch::is_cheap(const Predicate& hint) {
  return std::ranges::all_of(hint.fields(), [&](Field field) {
    const binlog::ColumnView values = column(field);
    return values.type.is_text() ? values.codes != nullptr : hint.values_of(field).is_simple();
  });
}

void Batch::apply(const Predicate& predicate) {
  if (rows_ != 0) {
    keep(predicate.select(rows_, [this](Field field) { return column(field); }));
  }
}

/// Tests that follow need a mask. Without them, a few scattered rows are far quicker to list.
void Batch::keep(std::span<const index::PositionRange> ranges, bool has_tests) {
  first_ = ranges.front().first;
  rows_ = ranges.back().end - first_;
  if (ranges.size() == 1) {
    return;
  }
  mask_.resize(has_tests ? rows_ : 0);
  for (const index::PositionRange range : ranges) {
    const auto first = static_cast<std::uint32_t>(range.first - first_);
    const auto end = static_cast<std::uint32_t>(range.end - first_);
    if (has_tests) {
      std::fill(mask_.begin() + first, mask_.begin() + end, 1);
    } else {
      selection_.append_range(std::views::iota(first, end));
    }
  }
}

/// Leaves one of each set of equal rows, where their dictionary codes tell which those are.
void Batch::count_equal_rows(const Counting& counting) {
  std::vector<Field> varying = counting.fields;
  std::erase_if(varying, [this](Field field) { return constant(field).has_value(); });
  const std::vector<binlog::ColumnView> keys = columns(varying);
  const auto counts = std::make_shared<std::vector<std::int64_t>>();
  if (keys.empty()) {
    counts->push_back(static_cast<std::int64_t>(count()));
    selection_.clear();
  } else if (keys.size() == 1 && keys[0].codes != nullptr && keys[0].validity == nullptr) {
    // The dictionary's entries take the place of the rows.
    *counts = count_codes(keys[0], selection_);
    Mask is_used(counts->size());
    std::ranges::transform(*counts, is_used.begin(), [](std::int64_t rows) { return rows > 0; });
    selection_ = positions(is_used);
    Window& window = columns_[varying[0]];
    window = {first_, {keys[0].dictionary(), window.column.owner}};
  } else if (const auto mixed = index::mix_codes(keys, count() / 2)) {
    std::vector<std::int64_t> by_code(mixed->limit);
    std::vector<std::uint32_t> firsts = passing_rows();
    std::size_t distinct = 0;
    for (const std::uint32_t row : firsts) {
      firsts[distinct] = row;
      distinct += by_code[mixed->codes[row]]++ == 0 ? 1 : 0;
    }
    firsts.resize(distinct);
    counts->resize(firsts.back() + 1);
    for (const std::uint32_t first : firsts) {
      (*counts)[first] = by_code[mixed->codes[first]];
    }
    selection_ = std::move(firsts);
  } else {
    return;
  }
  rows_ = counts->size();
  counted_ = counting.count;
  const auto* values = reinterpret_cast<const char*>(counts->data());
  columns_[counting.count] = {first_, {{.rows = rows_, .values = values}, counts}};
}

/// Drops the rows of the window that do not pass, and shrinks it to the rest.
void Batch::keep(Mask passes) {
  if (!mask_.empty()) {
    std::ranges::transform(passes, mask_, passes.begin(), std::bit_and());
  }
  mask_.clear();
  const auto* first = static_cast<const std::uint8_t*>(std::memchr(passes.data(), 1, rows_));
  if (first == nullptr) {
    rows_ = 0;
    return;
  }
  const auto* end = static_cast<const std::uint8_t*>(::memrchr(passes.data(), 1, rows_)) + 1;
  first_ += first - passes.data();
  rows_ = end - first;
  if (std::memchr(first, 0, rows_) != nullptr) {
    mask_.assign(first, end);
  }
}

} // namespace tailrace::query
