#pragma once

// The simulated disk's files and names, each as the cache has it and as the platter has it.

#include <map>
#include <set>
#include <unordered_map>

#include "tailrace/tests/support/simulated_disk.hpp"
#include "tailrace/tests/support/simulated_random.hpp"

namespace tailrace::testing {

class SimulatedContents {
public:
  const std::string& cached() const { return cached_; }
  bool is_synced() const { return !touched_; }
  bool has_dropped_bytes() const;
  void write(std::uint64_t offset, std::string bytes);
  void sync();
  void fail_sync();
  void drop_cache();
  void lose_power(PowerLoss loss, Random& random);
  void overwrite(std::string bytes);

private:
  struct Write {
    std::uint64_t offset;
    std::string bytes;
  };

  void keep_leading_sectors(Random& random);
  void keep_random_sectors(Random& random);

  std::string cached_;
  std::string durable_;
  std::vector<Write> unsynced_;
  bool has_failed_ = false;
  bool touched_ = false; ///< the cache may differ from the platter
};

using NodeId = std::uint64_t;
inline constexpr NodeId no_node = 0;

struct SimulatedNode {
  bool is_directory = false;
  std::uint64_t inode = 0; ///< used again once the node is removed, unlike its id
  std::uint64_t links = 0;
  std::int64_t modified_nanos = 0;
  std::int64_t changed_nanos = 0;
  SimulatedContents contents;
  std::map<std::string, NodeId, std::less<>> names;
  std::map<std::string, NodeId, std::less<>> durable_names;
};

/// A name in a directory, and what it means.
struct Binding {
  NodeId directory = no_node;
  std::string name;
  NodeId node = no_node;
};

/// Copies share their nodes until one of them edits. The caller locks.
class SimulatedTree {
public:
  SimulatedTree();

  const SimulatedNode& at(NodeId id) const { return *nodes_.at(id); }
  SimulatedNode& edit(NodeId id);
  /// `directory` is no_node when a directory on the way is missing.
  Binding find(const io::Path& path) const;
  NodeId create(Binding name, bool is_directory, std::int64_t now_nanos);
  /// Makes the bindings in one step, which a power loss keeps or undoes as a whole.
  void bind(std::vector<Binding> change, std::int64_t now_nanos);
  void sync_directory(NodeId directory);
  void sync_everything();
  void drop_caches();
  void lose_power(PowerLoss loss, Random& random);

  bool has_much_garbage() const { return nodes_.size() > (2 * reachable_count_) + 64; }
  /// Forgets the nodes that are neither open nor named, now or after a power loss.
  void collect_garbage(std::vector<NodeId> open);

private:
  static constexpr NodeId root_id = 1;

  /// Saves the chosen changes, and the earlier ones to the same names.
  void save_changes(std::vector<bool> chosen);

  std::map<NodeId, std::shared_ptr<SimulatedNode>> nodes_;
  std::vector<std::vector<Binding>> unsynced_changes_;
  std::vector<std::uint64_t> free_inodes_;
  NodeId last_id_ = root_id;
  std::size_t reachable_count_ = 0;
};

} // namespace tailrace::testing
