#include "tailrace/query/live/subscription.hpp"

#include "tailrace/query/message_slices.hpp"
#include "tailrace/query/stored_rows.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::query {
namespace {

/// The most rows that a subscriber holds.
constexpr std::size_t max_step_rows = 32768;
/// Past this many, the places are forgotten, which costs each location one slower step.
constexpr std::size_t max_tail_places = 4096;

std::vector<Field> subscribed_fields(const Shape& shape, const std::vector<std::string>& names) {
  std::vector<Field> known = shape.shown;
  known.append_range(shape.hidden);
  std::vector<std::string> known_names;
  for (const Field field : known) {
    known_names.push_back(shape.fields[field].name);
  }
  std::vector<Field> fields;
  for (const std::string& name : names) {
    const auto found = std::ranges::find_if(
        known_names, [&](const std::string& other) { return schema::same_name(other, name); });
    if (found == known_names.end()) {
      throw Error("the table has no column " + name, "", schema::suggest(name, known_names));
    }
    const Field field = known[found - known_names.begin()];
    if (std::ranges::contains(fields, field)) {
      throw Error("column " + name + " is asked for twice");
    }
    fields.push_back(field);
  }
  return names.empty() ? shape.shown : fields;
}

} // namespace

Subscription::Subscription(io::Root root, std::shared_ptr<const schema::Table> table,
                           Session session, const SubscriptionOptions& options)
    : root_(std::move(root)), table_(std::move(table)), shape_(table_shape(*table_)),
      export_(std::move(session), shape_, subscribed_fields(shape_, options.columns),
              options.condition),
      position_(table_->name, options.resume) {
  if (!options.wants_snapshot && options.resume.empty()) {
    skip_snapshot();
  }
}

void Subscription::skip_snapshot() {
  StoredTable stored(root_, *table_);
  for (const PartitionValues* partition : stored.partitions(export_.predicate())) {
    for (const storage::SourceSnapshot& source : stored.open(*partition).sources) {
      position_.set_mark(
          source.location,
          {source.end_row, row_lineage(source.state, source.end_row), source.replaced_below});
    }
  }
}

std::optional<binlog::Location> Subscription::find_lost_rows() const {
  std::optional<storage::TableSnapshot> snapshot;
  const binlog::Partition* opened = nullptr;
  for (const auto& [location, mark] : position_.marks()) {
    if (location.partition.size() != table_->partitioning_columns.size()) {
      return location;
    }
    if (opened == nullptr || *opened != location.partition) {
      snapshot.emplace(root_, *table_);
      opened = &location.partition;
    }
    const auto* source = snapshot->open(location.partition).find_source(location.source);
    if (mark.end_row > 0 && (source == nullptr || source->end_row < mark.end_row ||
                             row_lineage(source->state, mark.end_row) != mark.lineage)) {
      return location;
    }
  }
  return std::nullopt;
}

void Subscription::add_partition(const binlog::Partition& partition) {
  if (!std::ranges::contains(partitions_, partition)) {
    partitions_.push_back(partition);
  }
}

void Subscription::notice(const binlog::Location& location) {
  if (!std::ranges::contains(growing_, location)) {
    growing_.push_back(location);
  }
}

std::vector<Delivery> Subscription::step() {
  StoredTable stored(root_, *table_);
  budget_rows_ = max_step_rows;
  if (std::exchange(needs_listing_, false)) {
    partitions_.clear();
    growing_.clear();
    for (const PartitionValues* partition : stored.partitions(export_.predicate())) {
      partitions_.push_back(partition->partition);
    }
  } else if (!partitions_.empty()) {
    if (read_partition(stored, partitions_.front())) {
      partitions_.pop_front();
    }
  } else if (!growing_.empty()) {
    const binlog::Location location = std::move(growing_.front());
    growing_.pop_front();
    follow(stored, location);
  }
  return std::exchange(deliveries_, {});
}

void Subscription::follow(StoredTable& stored, const binlog::Location& location) {
  if (location.partition.size() != table_->partitioning_columns.size() ||
      stored.within(partition_values(*table_, location.partition), export_.predicate())
          .is_never()) {
    return;
  }
  storage::SourceSnapshot source{location, storage::read_visible_state(root_, location)};
  source.first_row = source.state.first_row;
  source.end_row = source.state.end_row;
  if (source.first_row > position_.mark(location).end_row || !source.state.replacements.empty() ||
      !position_.files(location.partition).empty()) {
    add_partition(location.partition);
  } else if (!read_intraday(stored, source)) {
    notice(location);
  }
}

bool Subscription::read_partition(StoredTable& stored, const binlog::Partition& name) {
  const storage::PartitionSnapshot& partition = stored.open(partition_values(*table_, name));
  note_replacements(partition);
  if (!read_history(stored, partition)) {
    return false;
  }
  for (const storage::SourceSnapshot& source : partition.sources) {
    if (position_.mark(source.location).end_row < source.end_row &&
        !read_intraday(stored, source)) {
      return false;
    }
  }
  return true;
}

void Subscription::note_replacements(const storage::PartitionSnapshot& partition) {
  std::vector<Retraction> retractions;
  for (const storage::SourceSnapshot& source : partition.sources) {
    SourceMark mark = position_.mark(source.location);
    if (source.replaced_below > mark.replaced_below) {
      if (mark.end_row > mark.replaced_below || !position_.files(partition.partition).empty()) {
        retractions.push_back({source.location, source.replaced_below});
      }
      mark.replaced_below = source.replaced_below;
      position_.set_mark(source.location, mark);
    }
  }
  if (!retractions.empty()) {
    deliveries_.push_back({nullptr, position_.take_changes(), std::move(retractions)});
  }
}

Predicate Subscription::unsent_rows(const binlog::Partition& partition,
                                    const storage::RowGroup& group) const {
  std::vector<Predicate> unsent;
  bool is_all = true;
  for (const storage::SourceRows& rows : group.sources) {
    const SourceMark mark = position_.mark({table_->name, partition, rows.source});
    const std::uint64_t first = std::max(mark.end_row, mark.replaced_below);
    is_all = is_all && first <= rows.first_row;
    if (first < rows.end_row) {
      unsent.push_back(Predicate::all_of(
          {Predicate::test(source_field(*table_), ValueSet::one_of({rows.source})),
           Predicate::test(seq_field(*table_), ValueSet::at_least(binlog::Int128{first}))}));
    }
  }
  return is_all ? Predicate() : Predicate::any_of(unsent);
}

bool Subscription::read_history(StoredTable& stored, const storage::PartitionSnapshot& partition) {
  const PartitionValues values = partition_values(*table_, partition.partition);
  FileProgress progress = position_.files(partition.partition);
  std::vector<storage::FileSnapshot> files = partition.files;
  std::size_t files_found = 0;
  for (storage::FileSnapshot& file : files) {
    // The filter leaves replaced rows out instead, so that a row keeps its position.
    file.hidden.clear();
    files_found += progress.contains(file.file->name) ? 1 : 0;
  }
  if (files_found < progress.size()) {
    throw Error("the partition's history was rewritten while it was being sent",
                table_->name.text() + " " + binlog::partition_text(partition.partition),
                "subscribe again without this resume token");
  }

  for (const storage::FileSnapshot& file : files) {
    const std::string& name = file.file->name;
    for (std::size_t number = 0; number < file.file->row_groups.size(); ++number) {
      const storage::RowGroup& group = file.file->row_groups[number];
      const std::uint64_t done = progress.contains(name) ? progress.at(name) : 0;
      if (done >= group.first_row + group.rows) {
        continue;
      }
      const Predicate filter =
          Predicate::all_of({export_.predicate(), unsent_rows(partition.partition, group)});
      if (filter.is_never()) {
        continue;
      }
      const auto advance = [&](std::size_t row) {
        progress[name] = group.first_row + row;
        position_.set_files(partition.partition, progress);
      };
      const std::size_t first = std::max(done, group.first_row) - group.first_row;
      if (deliver(row_group_rows(stored, values, file, number), first, filter, advance) <
          group.rows) {
        return false;
      }
    }
  }

  for (const storage::SourceSnapshot& source : partition.sources) {
    if (position_.mark(source.location).end_row < source.first_row) {
      move_mark(source, source.first_row);
    }
  }
  if (!progress.empty()) {
    position_.set_files(partition.partition, {});
    // At once, since only until then does the token depend on the files.
    deliveries_.push_back(take_progress());
  }
  return true;
}

bool Subscription::read_intraday(StoredTable& stored, const storage::SourceSnapshot& source) {
  const binlog::Location& location = source.location;
  const storage::Extent& tail = source.state.tail;
  const PartitionValues values = partition_values(*table_, location.partition);
  std::uint64_t next_row = position_.mark(location).end_row;
  if (tails_.size() >= max_tail_places) {
    tails_.clear();
  }
  TailPlace& place = tails_[location];
  for (const storage::Extent& extent : source.state.row_extents()) {
    if (extent.first_row + extent.rows <= next_row) {
      continue;
    }
    const std::vector<storage::Block> blocks =
        extent.file == place.file && next_row == place.row
            ? storage::read_blocks(
                  root_.fs(),
                  storage::extent_path(storage::location_directory(root_, location), extent),
                  extent.size_bytes, place.offset)
            : storage::read_blocks(root_, location, {extent});
    for (const storage::Block& block : blocks) {
      if (block.first_row() + block.rows() <= next_row) {
        continue;
      }
      TAILRACE_ASSERT(block.first_row() <= next_row);
      const auto advance = [&](std::size_t row) { move_mark(source, block.first_row() + row); };
      const std::size_t end = deliver(block_rows(stored, values, source, block),
                                      next_row - block.first_row(), export_.predicate(), advance);
      if (end < block.rows()) {
        return false;
      }
      next_row = block.first_row() + end;
    }
  }
  place = {tail.file, tail.size_bytes, next_row};
  return true;
}

std::size_t Subscription::deliver(const std::shared_ptr<const RowSource>& rows, std::size_t first,
                                  const Predicate& filter, const Advance& advance) {
  if (budget_rows_ == 0) {
    return first;
  }
  ScanUnit unit{.source = rows, .filter = within_bounds(*rows, shape_, filter)};
  if (unit.filter.is_never()) {
    advance(rows->rows());
    return rows->rows();
  }
  const std::size_t end = std::min(rows->rows(), first + budget_rows_);
  budget_rows_ -= end - first;
  unit.ranges = {{first, end}};
  Batch batch(unit);
  const std::vector<std::uint32_t> passing = export_.select(batch);
  if (passing.empty()) {
    advance(end);
    return end;
  }
  for (MessageSlice& slice : message_slices(export_.convert(batch, passing))) {
    advance(slice.end < passing.size() ? batch.first() + passing[slice.end] : end);
    deliveries_.push_back({std::move(slice.rows), position_.take_changes()});
  }
  return end;
}

void Subscription::move_mark(const storage::SourceSnapshot& source, std::uint64_t end_row) {
  position_.set_mark(source.location, {end_row, row_lineage(source.state, end_row),
                                       position_.mark(source.location).replaced_below});
}

} // namespace tailrace::query
