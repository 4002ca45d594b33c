#include "tailrace/ingest/service.hpp"

#include "tailrace/codegen/deployed_listeners.hpp"
#include "tailrace/ingest/folder_watch.hpp"
#include "tailrace/ingest/request_box.hpp"
#include "tailrace/ingest/scheduler.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::ingest {
namespace {

using Clock = std::chrono::steady_clock;

io::Lock claim_root(const io::Root& root) {
  io::make_durable_directories(root.fs(), root.logs());
  io::make_directories(root.fs(), requests_directory(root));
  auto lock = io::Lock::try_take(root, daemon_lock);
  if (!lock) {
    throw Error("another daemon is serving this root", root.path(),
                "stop it first, or choose another --root");
  }
  return std::move(*lock);
}

/// Runs a job on its own thread when asked to, and at an interval anyway.
class Chore {
public:
  Chore(std::chrono::milliseconds interval, std::function<void()> job)
      : thread_([this, interval, job = std::move(job)](const std::stop_token& stop) {
          for (std::unique_lock lock(mutex_); !stop.stop_requested();) {
            is_asked_ = false;
            lock.unlock();
            job();
            lock.lock();
            asked_.wait_for(lock, stop, interval, [this] { return is_asked_; });
          }
        }) {}

  void ask() {
    const std::scoped_lock lock(mutex_);
    is_asked_ = true;
    asked_.notify_one();
  }

private:
  std::mutex mutex_;
  std::condition_variable_any asked_;
  bool is_asked_ = false;
  std::jthread thread_;
};

} // namespace

// Events, rescans and requests each have a thread, so that neither a scan of many logs nor a long
// request delays the wake-up for a new row.
class Service::Parts {
public:
  Parts(const io::Root& root, ServiceOptions options)
      : root_(root), options_(std::move(options)), claim_(claim_root(root)),
        listeners_(codegen::deployed_listeners(root)),
        ingester_(root, io::Lock::take(root, ingest_lock), *listeners_, options_.report),
        scheduler_(ingester_, options_.scheduler) {
    rescans_.emplace(options_.rescan_interval, [this] { guarded([this] { rescan(); }); });
    requests_.emplace(std::min(options_.rescan_interval, std::chrono::milliseconds(250)),
                      [this] { guarded([this] { answer_requests(root_, scheduler_); }); });
    events_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback wakes(stop, [this] { watch_.interrupt(); });
      while (!stop.stop_requested()) {
        guarded([this] { take_events(); });
      }
    });
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { stop(); }

  Scheduler& scheduler() { return scheduler_; }
  Clock::time_point last_heartbeat() const { return heartbeat_; }

  std::vector<Obstacle> stop() {
    events_ = {};
    rescans_.reset();
    std::vector<Obstacle> obstacles = scheduler_.stop();
    requests_.reset();
    return obstacles;
  }

private:
  /// Reports a failure once, however often it repeats.
  void guarded(const std::function<void()>& step) {
    try {
      step();
    } catch (const Stopping&) {
      // The asker does the work itself once the ingest lock is free.
    } catch (const std::exception& failure) {
      const std::scoped_lock lock(mutex_);
      if (std::exchange(last_failure_, failure.what()) != failure.what() && options_.report) {
        options_.report(Severity::error, failure.what());
      }
    }
  }

  void rescan() {
    scheduler_.tick();
    heartbeat_ = Clock::now();
    Ingester::Changes changes = ingester_.scan();
    changes.folders.append_range(std::array{requests_directory(root_), root_.schemas()});
    take(changes);
    if (!std::exchange(has_resumed_, true)) {
      // Stored locations may have rows to checkpoint or indexes to build, whatever their logs.
      for (const binlog::Location& location : stored_locations(root_, {})) {
        scheduler_.wake({&ingester_.location(location)});
      }
    }
  }

  void take(const Ingester::Changes& changes) {
    scheduler_.wake(changes.locations);
    for (const io::Path& folder :
         options_.uses_inotify ? changes.folders : std::vector<io::Path>{}) {
      const FolderWatch::Added added = watch_.watch(folder);
      if (added == FolderWatch::Added::now && folder != requests_directory(root_) &&
          folder != root_.schemas()) {
        // What came between the scan and the watch gave no event.
        scheduler_.wake(ingester_.notice(folder, false).locations);
      } else if (added == FolderWatch::Added::refused && !has_warned_.exchange(true) &&
                 options_.report) {
        options_.report(Severity::warning,
                        "inotify cannot watch " + folder.string() +
                            ", so its rows show at each rescan; raise fs.inotify.max_user_watches");
      }
    }
  }

  void take_events() {
    const FolderWatch::Hints hints = watch_.wait(std::chrono::hours(1));
    if (hints.some_were_lost) {
      rescans_->ask();
    }
    for (const FolderWatch::Hint& hint : hints.changes) {
      if (const io::Path folder = hint.path.parent_path(); folder == requests_directory(root_)) {
        requests_->ask();
      } else if (folder == root_.schemas()) {
        rescans_->ask();
      } else {
        take(ingester_.notice(hint.path, hint.was_only_written));
      }
    }
  }

  io::Root root_;
  ServiceOptions options_;
  io::Lock claim_;
  std::unique_ptr<listeners::ListenerSource> listeners_;
  Ingester ingester_;
  Scheduler scheduler_;
  FolderWatch watch_;
  std::mutex mutex_;
  std::string last_failure_;
  bool has_resumed_ = false;
  std::atomic<bool> has_warned_ = false;
  std::atomic<Clock::time_point> heartbeat_ = Clock::now();
  std::optional<Chore> rescans_;
  std::optional<Chore> requests_;
  std::jthread events_;
};

Service::Service(const io::Root& root, ServiceOptions options)
    : parts_(std::make_unique<Parts>(root, std::move(options))) {}
Service::~Service() = default;

CatchUpReport Service::catch_up(const Scope& scope) { return parts_->scheduler().catch_up(scope); }
Clock::time_point Service::last_heartbeat() const { return parts_->last_heartbeat(); }
std::vector<Obstacle> Service::stop() { return parts_->stop(); }

} // namespace tailrace::ingest
