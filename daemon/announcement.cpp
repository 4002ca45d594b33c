#include "tailrace/daemon/announcement.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "tailrace/daemon/runtime/log.hpp"
#include "tailrace/ingest/requests.hpp"
#include "tailrace/io/whole_files.hpp"

namespace tailrace::daemon {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::uint64_t max_file_bytes = 16 << 20;
/// Held while the file is the running daemon's.
constexpr std::string_view announced_lock = "announced";
constexpr std::chrono::seconds longest_start(60);

io::Path file_path(const io::Root& root) { return root.path() / "daemon.json"; }

std::string encode(const Announcement& announcement) {
  Json endpoints = Json::object();
  for (const auto& [part, endpoint] : announcement.endpoints) {
    endpoints[part] = {{"url", endpoint.url}, {"certificate", endpoint.certificate}};
  }
  const Json json{{"version", format_version},
                  {"pid", announcement.process_id},
                  {"endpoints", endpoints},
                  {"problems", announcement.problems},
                  {"warnings", announcement.warnings}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Announcement decode(const std::string& text, const io::Path& path) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != format_version) {
      throw Error("the daemon is another version of Tailrace", path, "restart it");
    }
    Announcement announcement{.process_id = json.at("pid"),
                              .problems = json.at("problems"),
                              .warnings = json.at("warnings")};
    for (const auto& [part, endpoint] : json.at("endpoints").items()) {
      announcement.endpoints[part] = {endpoint.at("url"), endpoint.at("certificate")};
    }
    return announcement;
  } catch (const Json::exception&) {
    throw Error("the file is damaged", path, "delete it, and the daemon writes it again");
  }
}

} // namespace

Announcer::~Announcer() {
  lock_.reset();
  try {
    root_.fs().remove(file_path(root_));
  } catch (const Error&) {
    // Without the lock nobody believes it.
  }
}

void Announcer::update(const Announcement& announcement) {
  try {
    if (written_ != announcement || !root_.fs().stat(file_path(root_))) {
      io::replace_file(root_.fs(), file_path(root_), encode(announcement), io::Durability::visible);
      written_ = announcement;
    }
    if (!lock_) {
      lock_ = io::Lock::try_take(root_, announced_lock);
    }
    is_failing_ = false;
  } catch (const Error& error) {
    if (!std::exchange(is_failing_, true)) {
      log_error(error.what());
    }
  }
}

std::optional<Announcement> read_announcement(const io::Root& root) {
  if (!io::Lock::is_held(root, announced_lock)) {
    return std::nullopt;
  }
  const io::Path path = file_path(root);
  return io::read_file(root.fs(), path, max_file_bytes).transform([&](const std::string& text) {
    return decode(text, path);
  });
}

Endpoint find_endpoint(const io::Root& root, const std::string& part) {
  const auto deadline = std::chrono::steady_clock::now() + longest_start;
  while (io::Lock::is_held(root, ingest::daemon_lock)) {
    if (const auto announcement = read_announcement(root)) {
      if (!announcement->endpoints.contains(part)) {
        throw Error("the daemon's " + part + " server is turned off", root.path(),
                    "enable it in [" + part + "] of tailrace.toml, and restart the daemon");
      }
      return announcement->endpoints.at(part);
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error("the daemon has not said where it listens", file_path(root), "see its log");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw Error("no daemon is serving this root", root.path(), "start one with `tailrace serve`");
}

} // namespace tailrace::daemon
