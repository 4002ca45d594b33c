#include "tailrace/tests/support/simulated_machine.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tailrace::testing {
namespace {

constexpr std::uint64_t operation_nanos = 1000;

bool can_strike(FaultKind kind, Operation operation) {
  switch (kind) {
  case FaultKind::no_space:
    return changes_disk(operation) && operation != Operation::remove;
  case FaultKind::io_error:
    return true;
  case FaultKind::kill:
  case FaultKind::power_loss:
    return changes_disk(operation);
  case FaultKind::zeros:
    return operation == Operation::read;
  case FaultKind::ignored_sync:
    return operation == Operation::sync || operation == Operation::sync_directory;
  }
  std::unreachable();
}

Error death(const io::Path& path) {
  return Error("the simulated process is dead", path.string(), {},
               std::make_error_code(std::errc::owner_dead));
}

void add_files(const SimulatedTree& tree, NodeId id, const io::Path& path,
               std::vector<io::Path>& files) {
  if (!tree.at(id).is_directory) {
    files.push_back(path);
  }
  for (const auto& [name, child] : tree.at(id).names) {
    add_files(tree, child, path / name, files);
  }
}

NodeId existing(const SimulatedTree& tree, const io::Path& path) {
  const NodeId node = tree.find(path).node;
  if (node == no_node) {
    throw os_error(ENOENT, "find", path.string());
  }
  return node;
}

} // namespace

bool SimulatedProcessState::is_alive() const { return !killed && boot == machine->boot; }

std::int64_t SimulatedMachine::wall_nanos() const {
  return start_wall_nanos + static_cast<std::int64_t>(elapsed_nanos);
}

void SimulatedMachine::lose_power(PowerLoss loss) {
  ++boot;
  boot_nanos = ++elapsed_nanos;
  mappings.clear();
  tree.lose_power(loss, random);
}

SimulatedCall::SimulatedCall(SimulatedProcessState& process, Operation operation,
                             const io::Path& path)
    : process_(&process), operation_(operation), path_(&path), lock_(process.machine->mutex) {
  if (const auto observer = process.observer; observer && process.is_alive()) {
    lock_.unlock();
    (*observer)(operation, path);
    lock_.lock();
  }
  if (!process.is_alive()) {
    throw death(path);
  }
  process.machine->elapsed_nanos += operation_nanos;
  const auto& fault = process.fault;
  if (fault && can_strike(fault->kind, operation) &&
      (!fault->only || fault->only(operation, path)) &&
      (++process.counted_operations == fault->nth || (fault->lasting && process.struck))) {
    process.struck = true;
    fault_ = fault->kind;
  }
}

void SimulatedCall::fail_if_struck() const {
  constexpr std::array actions{"open",   "examine", "read",  "map",  "remove",
                               "create", "rename",  "write", "sync", "sync"};
  if (fault_ == FaultKind::no_space || fault_ == FaultKind::io_error) {
    throw os_error(fault_ == FaultKind::no_space ? ENOSPC : EIO,
                   actions.at(static_cast<std::size_t>(operation_)), path_->string());
  }
  if (fault_ == FaultKind::kill || fault_ == FaultKind::power_loss) {
    process_->killed = true;
    if (fault_ == FaultKind::power_loss) {
      process_->machine->lose_power(process_->fault.value_or(Fault{}).loss);
    }
    throw death(*path_);
  }
}

SimulatedDisk::SimulatedDisk(std::uint64_t seed)
    : machine_(std::make_shared<SimulatedMachine>(seed)) {}

SimulatedDisk SimulatedDisk::snapshot(std::uint64_t seed) const {
  const std::scoped_lock lock(machine_->mutex);
  SimulatedDisk copy(seed);
  copy.machine_->tree = machine_->tree;
  copy.machine_->boot = machine_->boot;
  copy.machine_->boot_nanos = machine_->boot_nanos;
  copy.machine_->elapsed_nanos = machine_->elapsed_nanos;
  return copy;
}

void SimulatedDisk::lose_power(PowerLoss loss) {
  const std::scoped_lock lock(machine_->mutex);
  machine_->lose_power(loss);
}

void SimulatedDisk::sync_everything() {
  const std::scoped_lock lock(machine_->mutex);
  machine_->tree.sync_everything();
}

void SimulatedDisk::drop_caches() {
  const std::scoped_lock lock(machine_->mutex);
  machine_->tree.drop_caches();
  machine_->mappings.clear();
}

void SimulatedDisk::advance_clock(std::uint64_t nanos) {
  const std::scoped_lock lock(machine_->mutex);
  machine_->elapsed_nanos += nanos;
}

std::vector<io::Path> SimulatedDisk::files(const io::Path& directory) const {
  const std::scoped_lock lock(machine_->mutex);
  std::vector<io::Path> files;
  if (const NodeId node = machine_->tree.find(directory).node; node != no_node) {
    add_files(machine_->tree, node, directory, files);
  }
  return files;
}

std::string SimulatedDisk::contents(const io::Path& file) const {
  const std::scoped_lock lock(machine_->mutex);
  return machine_->tree.at(existing(machine_->tree, file)).contents.cached();
}

bool SimulatedDisk::has_dropped_bytes(const io::Path& file) const {
  const std::scoped_lock lock(machine_->mutex);
  return machine_->tree.at(existing(machine_->tree, file)).contents.has_dropped_bytes();
}

void SimulatedDisk::overwrite(const io::Path& file, std::string bytes) {
  const std::scoped_lock lock(machine_->mutex);
  SimulatedNode& node = machine_->tree.edit(existing(machine_->tree, file));
  node.contents.overwrite(std::move(bytes));
  machine_->elapsed_nanos += operation_nanos;
  node.modified_nanos = node.changed_nanos = machine_->wall_nanos();
}

} // namespace tailrace::testing
