#include "tailrace/index/latest_rows.hpp"

namespace tailrace::index {

void LatestRows::offer(std::size_t contest, const RowsToRank& rows,
                       const binlog::ColumnView* required) {
  // Sets a time of the lowest value apart from a null.
  constexpr std::uint64_t has_time = std::uint64_t{1} << 63U;
  winners_[contest].resize(keys_.size());
  RankedRow* winners = winners_[contest].data();
  const binlog::ColumnView times = rows.times != nullptr ? *rows.times : binlog::ColumnView();
  const binlog::ColumnView needed = required != nullptr ? *required : binlog::ColumnView();
  // Later rows mostly win, so going backwards most rows lose at once, and predictably.
  for (std::size_t i = rows.rows.size(); i-- > 0;) {
    const std::uint32_t row = rows.rows[i];
    RankedRow ranked{.order = rows.orders[row], .ref = {rows.part, rows.first + row}};
    if (times.values != nullptr && !times.is_null(row)) {
      ranked.time = times.at<std::int64_t>(row);
      ranked.order |= has_time;
    }
    if (!needed.is_null(row)) {
      winners[numbers_[i]].keep_later(ranked);
    }
  }
}

void LatestRows::merge(LatestRows& other) {
  const std::vector<std::uint32_t> numbers = keys_.add(other.keys(), other.keys_.size());
  for (std::size_t contest = 0; contest < winners_.size(); ++contest) {
    winners_[contest].resize(keys_.size());
    for (std::size_t key = 0; key < other.winners_[contest].size(); ++key) {
      winners_[contest][numbers[key]].keep_later(other.winners_[contest][key]);
    }
  }
}

std::vector<RowRef> LatestRows::winners(std::size_t contest) const {
  std::vector<RowRef> refs(keys_.size());
  std::ranges::transform(winners_[contest], refs.begin(), &RankedRow::ref);
  return refs;
}

} // namespace tailrace::index
