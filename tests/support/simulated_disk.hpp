#pragma once

// A disk in memory that keeps only what Linux promises, and fails on request. The same seed and
// the same calls give the same outcome. Any thread may call anything here.
//
//   SimulatedDisk disk(seed);
//   SimulatedProcess daemon(disk);                     // an io::FileSystem
//   daemon.inject({.kind = FaultKind::power_loss, .nth = 7});
//   try { work(io::Root(daemon, "/root")); } catch (const Error&) {}
//   SimulatedProcess restarted(disk);                  // sees what survived

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tailrace/io/file_system.hpp"

namespace tailrace::testing {

/// What becomes of unsynced bytes and names when the power goes.
enum class PowerLoss {
  dropped,   ///< none survive
  torn,      ///< each file keeps its writes up to some sector; names keep their first changes
  reordered, ///< any sectors and any changes of names survive; gaps hold zeros or junk
  any,       ///< the seed chooses, for each file and for the names
};

enum class Operation {
  // These change nothing.
  open,
  examine, ///< `stat`, `list`, `size` and locks
  read,
  map,
  // These do.
  remove,
  create, ///< of a file, directory or link
  rename, ///< `exchange` too
  write,
  sync,
  sync_directory,
};

inline bool changes_disk(Operation operation) { return operation >= Operation::remove; }

/// Each kind counts only the operations that it can strike.
enum class FaultKind {
  no_space,     ///< ENOSPC from any change but a removal
  io_error,     ///< EIO from any operation
  kill,         ///< the process dies at a change
  power_loss,   ///< every process dies at a change, and the machine boots again
  zeros,        ///< a read returns zeros in place of some of its bytes
  ignored_sync, ///< a sync succeeds and saves nothing, as if the call had been left out
};

struct Fault {
  FaultKind kind = FaultKind::io_error;
  std::uint64_t nth = 1;
  bool lasting = false; ///< strikes every later operation too
  PowerLoss loss = PowerLoss::any;
  /// Narrows the operations that count. It may not call the disk.
  std::function<bool(Operation, const io::Path&)> only;
};

struct SimulatedMachine;
struct SimulatedProcessState;

/// Starts with an empty, durable `/`. A write that changes bytes which a living process has mapped
/// aborts the test.
class SimulatedDisk {
public:
  explicit SimulatedDisk(std::uint64_t seed = 0);

  /// The disk and its cache as they are now, without the processes. Contents are shared until
  /// written, so this is cheap.
  SimulatedDisk snapshot(std::uint64_t seed) const;
  /// Kills every process and boots again.
  void lose_power(PowerLoss loss = PowerLoss::any);
  /// Makes everything durable, but for bytes whose sync failed.
  void sync_everything();
  /// Drops clean pages, so that bytes whose sync failed no longer read back.
  void drop_caches();
  /// Each operation also takes a microsecond.
  void advance_clock(std::uint64_t nanos);

  /// Every file under the directory, at any depth, sorted.
  std::vector<io::Path> files(const io::Path& directory = "/") const;
  std::string contents(const io::Path& file) const;
  /// Whether a sync failed, and some of the bytes that it dropped were not written again.
  bool has_dropped_bytes(const io::Path& file) const;
  /// Damages a file that exists: it has these bytes, durably.
  void overwrite(const io::Path& file, std::string bytes);

private:
  friend class SimulatedProcess;
  std::shared_ptr<SimulatedMachine> machine_;
};

/// One process's view of a disk. Once it is dead its locks are gone, and its calls throw an Error.
class SimulatedProcess final : public io::FileSystem {
public:
  explicit SimulatedProcess(const SimulatedDisk& disk);
  SimulatedProcess(const SimulatedProcess&) = delete;
  SimulatedProcess& operator=(const SimulatedProcess&) = delete;
  ~SimulatedProcess() override { kill(); }

  void kill();
  bool is_alive() const;
  /// Replaces the earlier fault. A write that is struck may leave some leading pages. A sync that
  /// is struck by an error marks its pages clean without saving them.
  void inject(Fault fault);
  void clear_fault();
  /// Whether the latest fault has struck. A sweep over `nth` ends when it has not.
  bool was_struck() const;
  /// Opening more files than this at once fails with EMFILE.
  void limit_descriptors(std::size_t count);
  /// Runs before each operation of this process, on the caller's thread and with no lock held. It
  /// may take a snapshot, or run another process's work in between.
  void before_each(std::function<void(Operation, const io::Path&)> observer);

  std::unique_ptr<io::File> try_open(const io::Path& path, io::OpenMode mode) override;
  std::optional<io::FileInfo> stat(const io::Path& path) override;
  std::vector<io::DirectoryEntry> list(const io::Path& directory) override;
  bool make_directory(const io::Path& path) override;
  void rename(const io::Path& from, const io::Path& to) override;
  void exchange(const io::Path& first, const io::Path& second) override;
  void hard_link(const io::Path& from, const io::Path& to) override;
  bool remove(const io::Path& path) override;
  void sync_directory(const io::Path& directory) override;
  std::string boot_id() override;
  std::uint64_t monotonic_nanos() override;
  std::int64_t boot_nanos() override;

private:
  std::shared_ptr<SimulatedProcessState> state_;
};

} // namespace tailrace::testing
