#include "tailrace/tests/support/simulated_machine.hpp"

namespace tailrace::testing {
namespace {

/// An operation on names, which happens whole or not at all.
class NameCall {
public:
  NameCall(SimulatedProcessState& process, Operation operation, const io::Path& path)
      : call_(process, operation, path), machine_(process.machine.get()), path_(&path) {
    call_.fail_if_struck();
  }

  SimulatedTree& tree() const { return machine_->tree; }
  bool is_ignored() const { return call_.fault() == FaultKind::ignored_sync; }
  bool is_directory(const Binding& name) const { return tree().at(name.node).is_directory; }
  bool has_entries(const Binding& name) const { return !tree().at(name.node).names.empty(); }

  void refuse_if(bool condition, int number, const char* action) const {
    if (condition) {
      throw os_error(number, action, path_->string());
    }
  }

  void bind(std::vector<Binding> change) const {
    tree().bind(std::move(change), machine_->wall_nanos());
  }

  NodeId create(Binding name, bool is_directory) const {
    if (tree().has_much_garbage()) {
      std::vector<NodeId> open;
      for (const auto& [node, descriptor] : machine_->descriptors) {
        open.push_back(node);
      }
      tree().collect_garbage(std::move(open));
    }
    return tree().create(std::move(name), is_directory, machine_->wall_nanos());
  }

private:
  SimulatedCall call_;
  SimulatedMachine* machine_;
  const io::Path* path_;
};

Binding with_node(Binding name, NodeId node) {
  name.node = node;
  return name;
}

} // namespace

SimulatedProcess::SimulatedProcess(const SimulatedDisk& disk)
    : state_(std::make_shared<SimulatedProcessState>(disk.machine_)) {
  const std::scoped_lock lock(state_->machine->mutex);
  state_->boot = state_->machine->boot;
}

void SimulatedProcess::kill() {
  const std::scoped_lock lock(state_->machine->mutex);
  state_->killed = true;
}

bool SimulatedProcess::is_alive() const {
  const std::scoped_lock lock(state_->machine->mutex);
  return state_->is_alive();
}

void SimulatedProcess::inject(Fault fault) {
  const std::scoped_lock lock(state_->machine->mutex);
  state_->fault = std::move(fault);
  state_->counted_operations = 0;
  state_->struck = false;
}

void SimulatedProcess::clear_fault() {
  const std::scoped_lock lock(state_->machine->mutex);
  state_->fault.reset();
}

bool SimulatedProcess::was_struck() const {
  const std::scoped_lock lock(state_->machine->mutex);
  return state_->struck;
}

void SimulatedProcess::limit_descriptors(std::size_t count) {
  const std::scoped_lock lock(state_->machine->mutex);
  state_->max_descriptors = count;
}

void SimulatedProcess::before_each(std::function<void(Operation, const io::Path&)> observer) {
  const std::scoped_lock lock(state_->machine->mutex);
  state_->observer = observer ? std::make_shared<decltype(observer)>(std::move(observer)) : nullptr;
}

std::unique_ptr<io::File> SimulatedProcess::try_open(const io::Path& path, io::OpenMode mode) {
  const bool creates = mode == io::OpenMode::create_new || mode == io::OpenMode::create_or_write;
  const NameCall call(*state_, creates ? Operation::create : Operation::open, path);
  call.refuse_if(state_->descriptors >= state_->max_descriptors, EMFILE, "open");
  const Binding name = call.tree().find(path);
  if (name.directory == no_node || (name.node == no_node && !creates)) {
    return nullptr;
  }
  const bool exists = name.node != no_node;
  call.refuse_if(exists && mode == io::OpenMode::create_new, EEXIST, "open");
  call.refuse_if(exists && call.is_directory(name), EISDIR, "open");
  return open_simulated_file(state_, exists ? name.node : call.create(name, false), path,
                             mode != io::OpenMode::read);
}

std::optional<io::FileInfo> SimulatedProcess::stat(const io::Path& path) {
  const NameCall call(*state_, Operation::examine, path);
  const NodeId id = call.tree().find(path).node;
  if (id == no_node) {
    return std::nullopt;
  }
  const SimulatedNode& node = call.tree().at(id);
  return io::FileInfo{node.is_directory, node.contents.cached().size(), node.modified_nanos,
                      node.changed_nanos, node.inode};
}

std::vector<io::DirectoryEntry> SimulatedProcess::list(const io::Path& directory) {
  const NameCall call(*state_, Operation::examine, directory);
  call.refuse_if(state_->descriptors >= state_->max_descriptors, EMFILE, "list");
  std::vector<io::DirectoryEntry> entries;
  if (const Binding found = call.tree().find(directory); found.node != no_node) {
    call.refuse_if(!call.is_directory(found), ENOTDIR, "list");
    for (const auto& [name, child] : call.tree().at(found.node).names) {
      entries.push_back({name, call.tree().at(child).is_directory});
    }
  }
  return entries;
}

bool SimulatedProcess::make_directory(const io::Path& path) {
  const NameCall call(*state_, Operation::create, path);
  const Binding name = call.tree().find(path);
  call.refuse_if(name.directory == no_node, ENOENT, "create");
  if (name.node == no_node) {
    call.create(name, true);
  }
  return name.node == no_node;
}

void SimulatedProcess::rename(const io::Path& from, const io::Path& to) {
  const NameCall call(*state_, Operation::rename, from);
  const Binding source = call.tree().find(from);
  const Binding target = call.tree().find(to);
  call.refuse_if(source.node == no_node || target.directory == no_node, ENOENT, "rename");
  if (source.node == target.node) {
    return;
  }
  if (target.node != no_node) {
    call.refuse_if(call.is_directory(source) != call.is_directory(target),
                   call.is_directory(target) ? EISDIR : ENOTDIR, "rename");
    call.refuse_if(call.has_entries(target), ENOTEMPTY, "rename");
  }
  call.bind({with_node(source, no_node), with_node(target, source.node)});
}

void SimulatedProcess::exchange(const io::Path& first, const io::Path& second) {
  const NameCall call(*state_, Operation::rename, second);
  const Binding one = call.tree().find(first);
  const Binding other = call.tree().find(second);
  call.refuse_if(one.node == no_node || other.node == no_node, ENOENT, "exchange");
  call.bind({with_node(one, other.node), with_node(other, one.node)});
}

void SimulatedProcess::hard_link(const io::Path& from, const io::Path& to) {
  const NameCall call(*state_, Operation::create, to);
  const Binding source = call.tree().find(from);
  const Binding target = call.tree().find(to);
  call.refuse_if(source.node == no_node || target.directory == no_node, ENOENT, "link");
  call.refuse_if(target.node != no_node, EEXIST, "link");
  call.refuse_if(call.is_directory(source), EPERM, "link");
  call.bind({with_node(target, source.node)});
}

bool SimulatedProcess::remove(const io::Path& path) {
  const NameCall call(*state_, Operation::remove, path);
  const Binding name = call.tree().find(path);
  if (name.node != no_node) {
    call.refuse_if(call.has_entries(name), ENOTEMPTY, "remove");
    call.bind({with_node(name, no_node)});
  }
  return name.node != no_node;
}

void SimulatedProcess::sync_directory(const io::Path& directory) {
  const NameCall call(*state_, Operation::sync_directory, directory);
  call.refuse_if(state_->descriptors >= state_->max_descriptors, EMFILE, "open");
  const Binding name = call.tree().find(directory);
  call.refuse_if(name.node == no_node, ENOENT, "open");
  call.refuse_if(!call.is_directory(name), ENOTDIR, "open");
  if (!call.is_ignored()) {
    call.tree().sync_directory(name.node);
  }
}

std::string SimulatedProcess::boot_id() { return "boot-" + std::to_string(state_->boot); }

std::int64_t SimulatedProcess::boot_nanos() {
  const std::scoped_lock lock(state_->machine->mutex);
  return start_wall_nanos + static_cast<std::int64_t>(state_->machine->boot_nanos);
}

std::uint64_t SimulatedProcess::monotonic_nanos() {
  SimulatedMachine& machine = *state_->machine;
  const std::scoped_lock lock(machine.mutex);
  return ++machine.elapsed_nanos - machine.boot_nanos;
}

} // namespace tailrace::testing
