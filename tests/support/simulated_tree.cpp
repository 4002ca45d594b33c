#include "tailrace/tests/support/simulated_tree.hpp"

#include <algorithm>
#include <array>
#include <climits>

namespace tailrace::testing {
namespace {

constexpr std::uint64_t sector_bytes = 512;

void put(std::string& file, std::uint64_t offset, std::string_view bytes) {
  file.resize(std::max<std::uint64_t>(file.size(), offset + bytes.size()));
  bytes.copy(file.data() + offset, bytes.size());
}

/// Calls `use(sector, offset, bytes)` for the part of a write that lies in each sector.
template <class Use> void for_each_sector(std::uint64_t offset, std::string_view bytes, Use use) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, sector_bytes - (offset % sector_bytes));
    use(offset / sector_bytes, offset, part);
    offset += part.size();
    bytes.remove_prefix(part.size());
  }
}

PowerLoss choose(PowerLoss loss, Random& random) {
  constexpr std::array kinds{PowerLoss::dropped, PowerLoss::torn, PowerLoss::reordered};
  return loss == PowerLoss::any ? random.pick(kinds) : loss;
}

void set_name(std::map<std::string, NodeId, std::less<>>& names, const Binding& binding) {
  if (binding.node == no_node) {
    names.erase(binding.name);
  } else {
    names[binding.name] = binding.node;
  }
}

} // namespace

void SimulatedContents::write(std::uint64_t offset, std::string bytes) {
  put(cached_, offset, bytes);
  unsynced_.push_back({offset, std::move(bytes)});
  touched_ = true;
}

void SimulatedContents::sync() {
  durable_.resize(cached_.size());
  for (const Write& write : unsynced_) {
    put(durable_, write.offset, write.bytes);
  }
  unsynced_.clear();
  touched_ = durable_ != cached_;
}

void SimulatedContents::fail_sync() {
  unsynced_.clear();
  has_failed_ = true;
}

bool SimulatedContents::has_dropped_bytes() const {
  if (!has_failed_) {
    return false;
  }
  SimulatedContents saved = *this;
  saved.sync();
  return !saved.is_synced();
}

void SimulatedContents::drop_cache() {
  const std::size_t size = cached_.size();
  cached_ = durable_;
  cached_.resize(size);
  for (const Write& write : unsynced_) {
    put(cached_, write.offset, write.bytes);
  }
}

void SimulatedContents::overwrite(std::string bytes) {
  durable_ = bytes;
  cached_ = std::move(bytes);
  unsynced_.clear();
  touched_ = has_failed_ = false;
}

void SimulatedContents::lose_power(PowerLoss loss, Random& random) {
  if (loss == PowerLoss::torn) {
    keep_leading_sectors(random);
  } else if (loss == PowerLoss::reordered) {
    keep_random_sectors(random);
  }
  overwrite(durable_);
}

void SimulatedContents::keep_leading_sectors(Random& random) {
  const std::size_t whole_writes = random.between(0, unsynced_.size());
  for (std::size_t i = 0; i < unsynced_.size() && i <= whole_writes; ++i) {
    const auto& [offset, bytes] = unsynced_[i];
    std::uint64_t end = offset + bytes.size();
    if (i == whole_writes) {
      end = random.between(offset, end) / sector_bytes * sector_bytes;
    }
    if (end > offset) {
      put(durable_, offset, std::string_view(bytes).substr(0, end - offset));
    }
  }
}

void SimulatedContents::keep_random_sectors(Random& random) {
  // The length reaches the disk apart from the data, so it may cover sectors that were not written.
  const std::uint64_t old_size = durable_.size();
  const std::uint64_t size =
      random.one_in(2) ? cached_.size() : random.between(old_size, cached_.size());
  durable_.resize(cached_.size());
  const bool junk = random.one_in(4);
  // A sector is written as it stood at some moment, so it keeps its first writes.
  std::set<std::uint64_t> stopped;
  std::set<std::uint64_t> written;
  for (const Write& write : unsynced_) {
    for_each_sector(write.offset, write.bytes, [&](auto sector, auto offset, auto part) {
      if (!stopped.contains(sector) && !random.one_in(3)) {
        put(durable_, offset, part);
        written.insert(sector);
        return;
      }
      stopped.insert(sector);
      if (junk && sector * sector_bytes >= old_size && !written.contains(sector)) {
        std::generate_n(&durable_[offset], part.size(),
                        [&] { return static_cast<char>(random.next()); });
      }
    });
  }
  durable_.resize(size);
}

SimulatedTree::SimulatedTree() {
  nodes_[root_id] = std::make_shared<SimulatedNode>(true, root_id, 1);
}

SimulatedNode& SimulatedTree::edit(NodeId id) {
  auto& node = nodes_.at(id);
  if (node.use_count() > 1) {
    node = std::make_shared<SimulatedNode>(*node);
  }
  return *node;
}

Binding SimulatedTree::find(const io::Path& path) const {
  NodeId directory = root_id;
  NodeId node = root_id;
  std::string_view name;
  for (std::string_view rest = path.native(); !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    if (part.empty() || part == ".") {
      continue;
    }
    TAILRACE_ASSERT(part != "..");
    if (node == no_node) {
      return {};
    }
    const SimulatedNode& parent = at(node);
    if (!parent.is_directory || part.size() > NAME_MAX) {
      throw os_error(parent.is_directory ? ENAMETOOLONG : ENOTDIR, "find", path.string());
    }
    const auto found = parent.names.find(part);
    directory = node;
    name = part;
    node = found == parent.names.end() ? no_node : found->second;
  }
  return {directory, std::string(name), node};
}

NodeId SimulatedTree::create(Binding name, bool is_directory, std::int64_t now_nanos) {
  std::uint64_t inode = name.node = ++last_id_;
  if (!free_inodes_.empty()) {
    inode = free_inodes_.back();
    free_inodes_.pop_back();
  }
  nodes_[last_id_] = std::make_shared<SimulatedNode>(is_directory, inode, 0, now_nanos);
  bind({std::move(name)}, now_nanos);
  return last_id_;
}

void SimulatedTree::bind(std::vector<Binding> change, std::int64_t now_nanos) {
  std::vector<NodeId> unbound;
  for (const Binding& binding : change) {
    SimulatedNode& directory = edit(binding.directory);
    if (const auto old = directory.names.find(binding.name); old != directory.names.end()) {
      unbound.push_back(old->second);
    }
    set_name(directory.names, binding);
    directory.modified_nanos = directory.changed_nanos = now_nanos;
    if (binding.node != no_node) {
      ++edit(binding.node).links;
      edit(binding.node).changed_nanos = now_nanos;
    }
  }
  for (const NodeId id : unbound) {
    if (--edit(id).links == 0) {
      free_inodes_.push_back(at(id).inode);
    }
  }
  unsynced_changes_.push_back(std::move(change));
}

void SimulatedTree::save_changes(std::vector<bool> chosen) {
  std::set<std::pair<NodeId, std::string_view>> saved_names;
  for (std::size_t i = chosen.size(); i-- > 0;) {
    const auto& change = unsynced_changes_[i];
    chosen[i] = chosen[i] || std::ranges::any_of(change, [&](const Binding& binding) {
                  return saved_names.contains({binding.directory, binding.name});
                });
    for (std::size_t j = 0; chosen[i] && j < change.size(); ++j) {
      saved_names.emplace(change[j].directory, change[j].name);
    }
  }
  std::vector<std::vector<Binding>> left;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i]) {
      left.push_back(std::move(unsynced_changes_[i]));
      continue;
    }
    for (const Binding& binding : unsynced_changes_[i]) {
      set_name(edit(binding.directory).durable_names, binding);
    }
  }
  unsynced_changes_ = std::move(left);
}

void SimulatedTree::sync_directory(NodeId directory) {
  std::vector<bool> chosen;
  chosen.reserve(unsynced_changes_.size());
  for (const auto& change : unsynced_changes_) {
    chosen.push_back(std::ranges::find(change, directory, &Binding::directory) != change.end());
  }
  save_changes(std::move(chosen));
}

void SimulatedTree::sync_everything() {
  save_changes(std::vector<bool>(unsynced_changes_.size(), true));
  for (const auto& [id, node] : nodes_) {
    if (!node->contents.is_synced()) {
      edit(id).contents.sync();
    }
  }
}

void SimulatedTree::drop_caches() {
  for (const auto& [id, node] : nodes_) {
    if (!node->contents.is_synced()) {
      edit(id).contents.drop_cache();
    }
  }
}

void SimulatedTree::lose_power(PowerLoss loss, Random& random) {
  const PowerLoss names_loss = choose(loss, random);
  std::vector<bool> chosen(unsynced_changes_.size());
  const std::size_t leading = names_loss == PowerLoss::torn ? random.between(0, chosen.size()) : 0;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    chosen[i] = i < leading || (names_loss == PowerLoss::reordered && random.one_in(2));
  }
  save_changes(std::move(chosen));
  unsynced_changes_.clear();
  free_inodes_.clear();
  for (const auto& [id, node] : nodes_) {
    if (node->names != node->durable_names) {
      SimulatedNode& directory = edit(id);
      directory.names = directory.durable_names;
    }
  }
  collect_garbage({});

  std::unordered_map<NodeId, std::uint64_t> links{{root_id, 1}};
  for (const auto& [id, node] : nodes_) {
    for (const auto& [name, child] : node->names) {
      ++links[child];
    }
  }
  for (const auto& [id, node] : nodes_) {
    if (node->links != links[id] || node->inode != id) {
      edit(id).links = links[id];
      edit(id).inode = id;
    }
    if (!node->contents.is_synced()) {
      edit(id).contents.lose_power(choose(loss, random), random);
    }
  }
}

void SimulatedTree::collect_garbage(std::vector<NodeId> open) {
  std::vector<NodeId> waiting = std::move(open);
  waiting.push_back(root_id);
  for (const auto& change : unsynced_changes_) {
    for (const Binding& binding : change) {
      waiting.insert(waiting.end(), {binding.directory, binding.node});
    }
  }
  decltype(nodes_) reachable;
  while (!waiting.empty()) {
    auto found = nodes_.extract(waiting.back());
    waiting.pop_back();
    if (found) {
      for (const auto* names : {&found.mapped()->names, &found.mapped()->durable_names}) {
        for (const auto& [name, child] : *names) {
          waiting.push_back(child);
        }
      }
      reachable.insert(std::move(found));
    }
  }
  nodes_ = std::move(reachable);
  reachable_count_ = nodes_.size();
}

} // namespace tailrace::testing
