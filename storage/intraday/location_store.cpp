#include "tailrace/storage/intraday/location_store.hpp"

#include <charconv>

#include "tailrace/io/locks.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/storage/intraday/state_files.hpp"

namespace tailrace::storage {
namespace {

constexpr std::size_t page_bytes = 4096;
/// From a location's directory up to the root.
constexpr int levels_to_root = 5;

std::optional<std::uint64_t> extent_number(std::string_view name) {
  std::uint64_t number = 0;
  const char* end = std::from_chars(name.data(), name.data() + name.size(), number).ptr;
  return std::string_view(end, name.data() + name.size()) == extent_suffix ? std::optional(number)
                                                                           : std::nullopt;
}

std::uint64_t size_in(const std::vector<Extent>& extents, std::uint64_t file) {
  const auto found = std::ranges::find(extents, file, &Extent::file);
  return found != extents.end() ? found->size_bytes : 0;
}

/// Runs a read, and returns its Error if the file is damaged. A refusal by the system is thrown.
std::optional<Error> damage_in(const std::function<void()>& read) {
  try {
    read();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code()) {
      throw;
    }
    return error;
  }
}

} // namespace

LocationStore::LocationStore(const io::Root& root, binlog::Location location)
    : root_(root), location_(std::move(location)), directory_(location_directory(root, location_)) {
  io::FileSystem& fs = root.fs();
  LocationState durable;
  std::optional<LocationState> visible;
  checkpoint_damage_ = damage_in([&] { durable = read_checkpoint_file(fs, directory_); });
  is_lost_ =
      damage_in([&] { visible = read_state_file(fs, visible_path(fs, directory_)); }).has_value();
  if (checkpoint_damage_ && !visible) {
    damage_ = checkpoint_damage_;
    is_lost_ = false;
    damage_in([&] { visible = read_state_file(fs, ledger_copy_path(directory_)); });
  }
  durable_ = std::make_shared<const LocationState>(std::move(durable));
  const bool is_ahead = visible && visible->generation > durable_->generation;
  published_ = is_ahead ? std::make_shared<const LocationState>(std::move(*visible)) : durable_;
  for (const Extent& extent : is_ahead ? published_->all_extents() : std::vector<Extent>{}) {
    suspect_files_.insert(extent.file);
  }
  if (!checkpoint_damage_) {
    find_garbage(*durable_);
  }
}

LocationStore::State LocationStore::published() const {
  const std::scoped_lock lock(state_mutex_);
  return published_;
}

LocationStore::State LocationStore::durable() const {
  const std::scoped_lock lock(state_mutex_);
  return durable_;
}

bool LocationStore::needs_checkpoint() const {
  const std::scoped_lock lock(state_mutex_);
  return published_ != durable_ && !damage_;
}

bool LocationStore::has_garbage() const {
  const std::scoped_lock lock(state_mutex_);
  return has_garbage_;
}

std::optional<Error> LocationStore::damage() const {
  const std::scoped_lock lock(state_mutex_);
  return damage_;
}

std::uint64_t LocationStore::prepare_for_writing() {
  io::make_directories(root_.fs(), directory_);
  const std::uint64_t first_unpublished = published()->next_file;
  std::uint64_t next = first_unpublished;
  for (const io::DirectoryEntry& entry : root_.fs().list(directory_)) {
    if (const auto number = extent_number(entry.name); number && *number >= first_unpublished) {
      next = std::max(next, *number + 1);
      if (!damage()) {
        root_.fs().remove(directory_ / entry.name);
      }
    }
  }
  return next;
}

void LocationStore::publish(LocationState state) {
  io::FileSystem& fs = root_.fs();
  // The clock keeps a generation from coming twice after a rewind or a rebuild.
  state.generation = std::max(published()->generation + 1, fs.monotonic_nanos());
  const std::string record = encode_state(state);
  const io::Path path = visible_path(fs, directory_);
  if (record.size() > max_state_bytes) {
    throw Error("the location's ledger has outgrown the limit of 64 MiB", path,
                "write to another source");
  }
  // A write within one page is whole even if the process dies, and costs far less than a rename.
  if (const auto file =
          record.size() <= page_bytes ? fs.try_open(path, io::OpenMode::write) : nullptr) {
    file->write_at(0, record);
  } else {
    io::replace_file(fs, path, record, io::Durability::visible);
  }
  const std::scoped_lock lock(state_mutex_);
  published_ = std::make_shared<const LocationState>(std::move(state));
  damage_.reset();
}

bool LocationStore::rewind_if_lost() {
  if (const std::scoped_lock lock(state_mutex_); !is_lost_) {
    return false;
  }
  const std::scoped_lock checkpointing(checkpoint_mutex_);
  if (!checkpoint_damage_) {
    LocationState state = *durable();
    state.next_file = prepare_for_writing();
    publish(std::move(state));
  }
  const std::scoped_lock lock(state_mutex_);
  damage_ = checkpoint_damage_;
  is_lost_ = false;
  return true;
}

void LocationStore::checkpoint(const SyncLogs& sync_logs) {
  const std::scoped_lock checkpointing(checkpoint_mutex_);
  io::FileSystem& fs = root_.fs();
  const State from = durable();
  const State to = published();
  if (damage() || (from == to && (is_confirmed_ || to->generation == 0))) {
    return;
  }
  if (from == to) {
    // The process that wrote the checkpoint may have died before it synced the name.
    fs.sync_directory(directory_);
    keep_ledger_copy(*to);
    is_confirmed_ = true;
    return;
  }

  sync_logs(*from, *to);
  sync_blocks(*from, *to);
  if (from->generation == 0 || to->next_file != from->next_file) {
    io::sync_names(fs, directory_, from->generation == 0 ? levels_to_root : 0);
  }
  const std::string record = encode_state(*to);
  is_confirmed_ = false;
  io::replace_file(fs, checkpoint_path(directory_), record);
  is_confirmed_ = true;
  checkpoint_damage_.reset();
  keep_ledger_copy(*to);
  find_garbage(*to);
  const std::scoped_lock lock(state_mutex_);
  durable_ = to;
}

// It is not synced, so each process first looks at what a crash has left of it.
void LocationStore::keep_ledger_copy(const LocationState& durable) {
  const io::Path path = ledger_copy_path(directory_);
  const auto mark_of = [](const LocationState& state) {
    return std::pair(state.ledger.size(), state.first_row);
  };
  if (!ledger_copy_mark_) {
    damage_in([&] { ledger_copy_mark_ = read_state_file(root_.fs(), path).transform(mark_of); });
  }
  if (ledger_copy_mark_ != mark_of(durable)) {
    io::replace_file(root_.fs(), path, encode_state(durable), io::Durability::visible);
    ledger_copy_mark_ = mark_of(durable);
  }
}

void LocationStore::sync_blocks(const LocationState& from, const LocationState& to) {
  const std::vector<Extent> synced = from.all_extents();
  for (const Extent& extent : to.all_extents()) {
    if (const std::uint64_t start = size_in(synced, extent.file); start < extent.size_bytes) {
      const auto file = root_.fs().open(extent_path(directory_, extent), io::OpenMode::write);
      const bool was_suspect = !suspect_files_.insert(extent.file).second;
      if (was_suspect) {
        write_blocks_again(*file, start, extent.size_bytes);
      }
      file->sync();
      if (!was_suspect) {
        suspect_files_.erase(extent.file);
      }
    }
  }
}

// A failed sync leaves pages marked as saved. Writing the same bytes over them changes nothing for
// readers and makes the next sync save them; checksums then show whether the cache still had them.
void LocationStore::write_blocks_again(io::File& file, std::uint64_t from, std::uint64_t to) {
  io::write_again(file, from, to);
  const auto loss = damage_in([&] {
    std::ranges::for_each(read_blocks(root_.fs(), file.path(), to, from), &Block::check);
  });
  if (loss) {
    const std::scoped_lock lock(state_mutex_);
    is_lost_ = true;
    throw Error(loss->cause(), loss->where(), "its rows are being read from the logs again");
  }
}

// A file that was created before this checkpoint's state and is not in it is in no later state.
void LocationStore::find_garbage(const LocationState& durable) {
  const std::vector<Extent> kept = durable.all_extents();
  const io::Path visible = visible_path(root_.fs(), directory_);
  const std::uint64_t now = root_.fs().monotonic_nanos();
  for (const io::DirectoryEntry& entry : root_.fs().list(directory_)) {
    const io::Path path = directory_ / entry.name;
    const auto number = extent_number(entry.name);
    const bool is_garbage = number ? *number < durable.next_file && size_in(kept, *number) == 0
                                   : entry.name.starts_with(visible_prefix) && path != visible;
    if (is_garbage && !std::ranges::contains(garbage_, path, &Garbage::path)) {
      garbage_.push_back({path, now});
    }
  }
  const std::scoped_lock lock(state_mutex_);
  has_garbage_ = !garbage_.empty();
}

void LocationStore::collect_garbage() {
  const std::scoped_lock checkpointing(checkpoint_mutex_);
  while (is_confirmed_ && !garbage_.empty() &&
         !io::has_readers_since(root_, garbage_.front().retired_nanos)) {
    root_.fs().remove(garbage_.front().path);
    garbage_.erase(garbage_.begin());
  }
  const std::scoped_lock lock(state_mutex_);
  has_garbage_ = !garbage_.empty();
}

} // namespace tailrace::storage
