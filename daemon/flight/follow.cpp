#include "tailrace/daemon/flight/follow.hpp"

#include <csignal>
#include <fmt/format.h>

#include "tailrace/daemon/flight/arrow_input.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/query/console.hpp"
#include "tailrace/query/remote_result.hpp"

namespace tailrace::flight {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t max_token_file_bytes = 256 << 20;
constexpr auto reconnect_pause = 250ms;
/// Each save costs two syncs.
constexpr auto save_interval = 1s;

class Follower {
public:
  Follower(io::Root root, FollowOptions options, std::FILE* output)
      : root_(std::move(root)), options_(std::move(options)), output_(output) {
    if (const auto& path = options_.resume_file) {
      if (const auto text = io::read_file(io::real_file_system(), *path, max_token_file_bytes)) {
        token_ = read_resume_token(*text, *path);
      }
    }
  }

  /// Any thread may call it. A second call ends a process that is stuck in writing its output.
  void stop() {
    const std::scoped_lock lock(mutex_);
    if (is_stopped_.exchange(true)) {
      std::_Exit(1);
    }
    if (client_) {
      client_->cancel();
    }
  }

  void run() {
    subscribe();
    query::Session session = query::Engine(root_, {.threads = 1}).connect();
    std::exception_ptr failure;
    const auto next = [&]() -> ArrowBatch {
      try {
        return next_rows();
      } catch (const Error&) {
        failure = is_stopped_ ? nullptr : std::current_exception();
        return nullptr;
      }
    };
    query::to_result(session, {updates_.schema, next}).write(options_.format, output_);
    flush();
    save();
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

private:
  void subscribe() {
    const auto schema = std::exchange(updates_, {}).schema;
    updates_.schema = schema;
    auto client = connect(root_, options_.server, daemon::Access::read_only);
    {
      const std::scoped_lock lock(mutex_);
      client_ = std::move(client);
    }
    SubscriptionRequest request = options_.request;
    request.options.resume = token_;
    if (schema) {
      // Columns may have been added meanwhile.
      request.options.columns = field_names(*schema);
    }
    updates_ = client_->subscribe(write_request(request));
    if (schema && !have_same_fields(*schema, *updates_.schema)) {
      throw Error("the types of the columns have changed", request.table, "follow it again");
    }
  }

  /// All the rows of earlier calls have been written by now.
  ArrowBatch next_rows() {
    for (bool is_waiting = false; !is_stopped_;) {
      flush();
      if (std::chrono::steady_clock::now() >= next_save_) {
        save();
      }
      try {
        if (!updates_.next) {
          subscribe();
          fmt::println(stderr, "connected again");
          is_waiting = false;
        }
        const Update update = updates_.next();
        take(read_notes(update.metadata));
        if (update.rows) {
          return update.rows;
        }
      } catch (const CallError& error) {
        if (is_stopped_ || (error.kind() != CallError::Kind::unavailable &&
                            error.kind() != CallError::Kind::cancelled)) {
          throw;
        }
        if (!std::exchange(is_waiting, true)) {
          fmt::println(stderr, "waiting for the daemon: {}", error.what());
        }
        updates_.next = nullptr;
        std::this_thread::sleep_for(reconnect_pause);
      }
    }
    return nullptr;
  }

  void take(const UpdateNotes& notes) {
    for (const auto& [key, value] : notes.changes) {
      token_[key] = value;
      is_saved_ = false;
    }
    for (const auto& [location, end_row] : notes.retractions) {
      fmt::println(stderr, "an import has replaced the first {} rows of source {} in {}", end_row,
                   location.source,
                   location.partition.empty() ? options_.request.table
                                              : binlog::partition_text(location.partition));
    }
  }

  void flush() {
    if (std::fflush(output_) != 0) {
      throw os_error(errno, "write", "the rows");
    }
  }

  void save() {
    if (options_.resume_file && !is_saved_) {
      io::replace_file(io::real_file_system(), std::filesystem::absolute(*options_.resume_file),
                       write_resume_token(token_) + "\n");
      is_saved_ = true;
      next_save_ = std::chrono::steady_clock::now() + save_interval;
    }
  }

  io::Root root_;
  FollowOptions options_;
  std::FILE* output_;
  query::ResumeToken token_;
  bool is_saved_ = true;
  std::chrono::steady_clock::time_point next_save_;

  std::mutex mutex_;
  std::atomic<bool> is_stopped_ = false;
  std::unique_ptr<Client> client_;
  Updates updates_;
};

} // namespace

void follow(const io::Root& root, FollowOptions options, std::FILE* output) {
  Follower follower(root, std::move(options), output);
  const query::SignalWatch watch({SIGINT, SIGTERM}, [&] { follower.stop(); });
  follower.run();
}

} // namespace tailrace::flight
