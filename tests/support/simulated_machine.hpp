#pragma once

// What the simulated disk, its processes and their open files share. One mutex guards it all.

#include <mutex>

#include "tailrace/tests/support/simulated_tree.hpp"

namespace tailrace::testing {

inline constexpr std::int64_t start_wall_nanos = 1'700'000'000'000'000'000;

struct SimulatedProcessState {
  std::shared_ptr<SimulatedMachine> machine;
  std::uint64_t boot = 0;
  bool killed = false;
  std::optional<Fault> fault;
  std::uint64_t counted_operations = 0;
  bool struck = false;
  std::size_t descriptors = 0;
  std::size_t max_descriptors = SIZE_MAX;
  std::shared_ptr<std::function<void(Operation, const io::Path&)>> observer;

  bool is_alive() const;
};

/// What other open files can see of one.
struct SimulatedDescriptor {
  std::shared_ptr<SimulatedProcessState> process;
  NodeId node = no_node;
  std::vector<std::pair<io::LockKind, io::LockRange>> locks;
  /// Linux reports a failed write-back once to every descriptor that was open at the time.
  bool has_sync_error = false;
};

struct SimulatedMapping {
  std::weak_ptr<SimulatedProcessState> process;
  std::weak_ptr<const char> data;
  std::size_t size = 0;
};

struct SimulatedMachine {
  explicit SimulatedMachine(std::uint64_t seed) : random(seed) {}

  std::int64_t wall_nanos() const;
  void lose_power(PowerLoss loss);

  std::mutex mutex;
  Random random;
  SimulatedTree tree;
  std::uint64_t boot = 1;
  std::uint64_t boot_nanos = 0;
  std::uint64_t elapsed_nanos = 0;
  std::multimap<NodeId, SimulatedDescriptor*> descriptors;
  std::map<NodeId, std::vector<SimulatedMapping>> mappings;
};

/// One operation of a process, during which the machine is locked.
class SimulatedCall {
public:
  /// Throws when the process is dead.
  SimulatedCall(SimulatedProcessState& process, Operation operation, const io::Path& path);

  /// The fault that strikes this operation.
  std::optional<FaultKind> fault() const { return fault_; }
  /// Carries out a fault that makes the operation fail, and throws. Otherwise it does nothing.
  void fail_if_struck() const;

private:
  SimulatedProcessState* process_;
  Operation operation_;
  const io::Path* path_;
  std::unique_lock<std::mutex> lock_;
  std::optional<FaultKind> fault_;
};

/// The machine must be locked.
std::unique_ptr<io::File> open_simulated_file(std::shared_ptr<SimulatedProcessState> process,
                                              NodeId node, io::Path path, bool writable);

} // namespace tailrace::testing
