#include "tailrace/ingest/request_box.hpp"

#include <thread>

#include "tailrace/binlog/stored_fields.hpp"
#include "tailrace/codegen/deployed_listeners.hpp"
#include "tailrace/ingest/obstacle_file.hpp"
#include "tailrace/ingest/scheduler.hpp"
#include "tailrace/io/record_fields.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::ingest {

/// A Reply, or the Error in its place.
struct Answer {
  Reply reply;
  std::string cause;
  std::string where;
  std::string remedy;
};

// These are found by argument-dependent lookup, so they cannot be in the unnamed namespace.
static auto fields_of(Scope& it) { return std::tie(it.table, it.partition, it.source); }
static auto fields_of(Request& it) {
  return std::tie(it.kind, it.scope, it.end_row, it.log, it.dry_run);
}
static auto fields_of(CatchUpReport& it) {
  return std::tie(it.rows, it.obstacles, it.visible_seconds, it.durable_seconds);
}
static auto fields_of(SkipReport& it) { return std::tie(it.given_up, it.rows, it.is_exact); }
static auto fields_of(RebuildReport& it) { return std::tie(it.location, it.rows); }
static auto fields_of(Reply& it) { return std::tie(it.catch_up, it.skip, it.rebuilt); }
static auto fields_of(Answer& it) { return std::tie(it.reply, it.cause, it.where, it.remedy); }

namespace {

constexpr io::RecordKind request_kind{"TRREQST\n", 1};
constexpr io::RecordKind answer_kind{"TRANSWR\n", 1};
constexpr std::uint64_t max_record_bytes = 256 << 20;

io::Path answer_path(io::Path request) { return request.replace_extension(".answer"); }

/// A request file. Its asker keeps it locked, and removes it and its answer.
class PostedRequest {
public:
  PostedRequest(const io::Root& root, const Request& request)
      : fs_(&root.fs()),
        path_(requests_directory(root) / (binlog::LogId::random().text() + ".request")) {
    io::make_directories(*fs_, path_.parent_path());
    const io::Path staged = path_.parent_path() / ("." + path_.filename().string());
    file_ = fs_->open(staged, io::OpenMode::create_new);
    file_->try_lock(io::LockKind::exclusive, {});
    file_->write_at(0, io::encode_record(request_kind, request));
    fs_->rename(staged, path_);
  }
  PostedRequest(const PostedRequest&) = delete;
  PostedRequest& operator=(const PostedRequest&) = delete;

  ~PostedRequest() {
    try {
      fs_->remove(path_);
      fs_->remove(answer_path(path_));
    } catch (const Error&) {
      // The daemon clears away a request that is no longer locked.
    }
  }

  std::optional<Reply> reply() const {
    const bool is_dropped = !fs_->stat(path_);
    const auto bytes = io::read_file(*fs_, answer_path(path_), max_record_bytes);
    if (!bytes && is_dropped) {
      throw Error("the daemon could not write its answer", path_, "see the daemon's log");
    }
    if (!bytes) {
      return std::nullopt;
    }
    auto answer = io::decode_record<Answer>(answer_kind, *bytes, answer_path(path_));
    if (!answer.cause.empty()) {
      throw Error(answer.cause, answer.where, answer.remedy);
    }
    return std::move(answer.reply);
  }

private:
  io::FileSystem* fs_;
  io::Path path_;
  std::unique_ptr<io::File> file_;
};

void answer(io::FileSystem& fs, const io::Path& path, Scheduler& scheduler) {
  Answer answer;
  try {
    const std::string bytes = io::read_file(fs, path, max_record_bytes).value_or("");
    answer.reply = carry_out(io::decode_record<Request>(request_kind, bytes, path), scheduler);
  } catch (const Error& error) {
    answer = {{}, error.cause(), error.where(), error.remedy()};
  }
  try {
    io::replace_file(fs, answer_path(path), io::encode_record(answer_kind, answer),
                     io::Durability::visible);
  } catch (const Error&) {
    fs.remove(path); // so that the asker stops waiting
    throw;
  }
}

} // namespace

io::Path requests_directory(const io::Root& root) { return root.path() / "requests"; }

Reply carry_out(const Request& request, Scheduler& scheduler) {
  Reply reply;
  Workspace workspace;
  if (request.kind != Request::Kind::catch_up) {
    for (LocationIngester* location : scheduler.ingester().find(request.scope)) {
      if (request.kind == Request::Kind::drop_rows) {
        location->drop_rows(request.end_row);
      } else if (request.kind == Request::Kind::skip) {
        reply.skip = location->skip(request.log, request.dry_run, workspace);
      } else {
        reply.rebuilt.push_back(location->rebuild(request.dry_run, workspace));
      }
    }
  }
  if (!request.dry_run && request.kind != Request::Kind::drop_rows) {
    reply.catch_up = scheduler.catch_up(request.scope);
  }
  return reply;
}

Reply submit(const io::Root& root, const Request& request, const Report& report) {
  constexpr std::chrono::microseconds longest_pause(10'000);
  std::optional<PostedRequest> posted;
  for (std::chrono::microseconds pause(100);; pause = std::min(pause * 5 / 4, longest_pause)) {
    auto lock = io::Lock::try_take(root, ingest_lock);
    if (auto reply = posted ? posted->reply() : std::nullopt) {
      return std::move(*reply);
    }
    if (lock) {
      posted.reset();
      const auto listeners = codegen::deployed_listeners(root);
      Ingester ingester(root, std::move(*lock), *listeners, report);
      Scheduler scheduler(ingester, {});
      return carry_out(request, scheduler);
    }
    if (!posted) {
      posted.emplace(root, request);
    }
    std::this_thread::sleep_for(pause);
  }
}

void answer_requests(const io::Root& root, Scheduler& scheduler) {
  io::FileSystem& fs = root.fs();
  for (const io::DirectoryEntry& entry : fs.list(requests_directory(root))) {
    const io::Path path = requests_directory(root) / entry.name;
    if (entry.name.starts_with('.')) {
      continue;
    }
    const auto request =
        fs.try_open(io::Path(path).replace_extension(".request"), io::OpenMode::read);
    if (!request || !request->is_locked({})) {
      fs.remove(path);
    } else if (path == request->path() && !fs.stat(answer_path(path))) {
      answer(fs, path, scheduler);
    }
  }
}

} // namespace tailrace::ingest
