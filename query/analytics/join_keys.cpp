#include "tailrace/query/analytics/join_keys.hpp"

namespace tailrace::query {

std::vector<std::uint32_t> number_keys(index::KeyTable& table, const JoinCall& call,
                                       const JoinSide& side, TableParts::Opened& part) {
  std::vector<storage::MappedColumn> owners;
  std::vector<binlog::ColumnView> keys;
  for (std::size_t i = 0; i < side.keys.size(); ++i) {
    keys.push_back(owners
                       .emplace_back(storage::map_column(part.batch.column(side.keys[i]),
                                                         part.batch.rows(), call.key_types[i]))
                       .view);
  }
  return table.add(keys, part.rows);
}

std::vector<std::uint32_t> KnownKeys::numbers(TableParts::Opened& part) {
  const std::size_t known = keys_.front().rows;
  index::KeyTable copy(call_->key_types);
  if (const std::scoped_lock lock(mutex_); !idle_copies_.empty()) {
    copy = std::move(idle_copies_.back());
    idle_copies_.pop_back();
  } else {
    parts_->charge_keys(keys_, 0, sizeof(index::RankedRow));
  }
  if (copy.size() == 0) {
    copy.add(keys_, known);
  }
  std::vector<std::uint32_t> found = number_keys(copy, *call_, *side_, part);
  // Starting afresh now and then keeps unknown keys from piling up.
  constexpr std::size_t spare_keys = 1 << 20;
  if (copy.size() > (2 * known) + spare_keys) {
    copy = index::KeyTable(call_->key_types);
  }
  const std::scoped_lock lock(mutex_);
  idle_copies_.push_back(std::move(copy));
  return found;
}

std::unique_ptr<RightRowsByKey>
RightRowsByKey::try_make(const JoinCall& call, const TableParts& left, const TableParts& right) {
  // Each thread has a copy of the keys, so they must be much the fewer.
  constexpr std::uint64_t left_rows_a_key = 8;
  if (call.kind != JoinKind::natural_join ||
      right.plan().rows() >
          std::min<std::uint64_t>(left.plan().rows() / left_rows_a_key, index::RowRef::no_part)) {
    return nullptr;
  }
  std::unique_ptr<RightRowsByKey> made(new RightRowsByKey(call, right));
  for (std::uint32_t part = 0; part < right.size(); ++part) {
    TableParts::Opened opened = right.open(part);
    if (opened.rows.empty()) {
      continue;
    }
    const std::size_t known = made->rows_.size();
    number_keys(made->keys_, call, call.right, opened);
    if (made->keys_.size() != known + opened.rows.size()) {
      return nullptr;
    }
    right.charge_keys(made->keys_.columns(), known, sizeof(index::RowRef));
    for (const std::uint32_t row : opened.rows) {
      made->rows_.push_back({part, static_cast<std::uint32_t>(opened.batch.first()) + row});
    }
  }
  made->rows_.emplace_back();
  made->known_.emplace(call, call.left, left, made->keys_);
  return made;
}

RightRowsByKey::Matches RightRowsByKey::match(TableParts::Opened left_part) {
  Matches matches;
  if (!left_part.rows.empty()) {
    matches.keys = known_->numbers(left_part);
    for (const auto unknown = static_cast<std::uint32_t>(keys_.size());
         std::uint32_t& key : matches.keys) {
      key = std::min(key, unknown);
    }
  }
  matches.left_rows = std::move(left_part).rows_in_part();
  return matches;
}

storage::MappedColumn RightRowsByKey::column(Field field, const Matches& matches) {
  std::unique_lock lock(mutex_);
  if (!columns_.contains(field)) {
    const storage::MappedColumn values = right_->gather(field, rows_);
    right_->charge(size_bytes_of(values.view));
    columns_.emplace(field, ByKey{values, binlog::count_values(values.view) == keys_.size()});
  }
  const ByKey& by_key = columns_.at(field);
  lock.unlock();

  binlog::ColumnView values = by_key.values.view;
  if (by_key.is_only_last_null &&
      std::ranges::count(matches.keys, static_cast<std::uint32_t>(keys_.size())) == 0) {
    values.validity = nullptr;
  }
  if (values.type.is_text() && values.rows <= matches.keys.size()) {
    return coded_rows({values, by_key.values.owner}, matches.keys);
  }
  binlog::ColumnBuffer chosen(values.type);
  chosen.gather(values, matches.keys.data(), matches.keys.size());
  return own_column(std::move(chosen));
}

} // namespace tailrace::query
