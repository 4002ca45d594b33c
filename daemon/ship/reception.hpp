#pragma once

// The server's side of shipping, without the network.

#include <atomic>
#include <map>
#include <set>

#include "tailrace/daemon/ship/mirror.hpp"
#include "tailrace/ingest/requests.hpp"

namespace tailrace::ship {

/// What all the conversations with one root share. Any thread may call it.
class MirrorFolder {
public:
  MirrorFolder(const io::Root& root, ingest::Report report)
      : root_(root), report_(std::move(report)) {}

  std::uint64_t appended_bytes() const { return appended_bytes_; }
  std::uint64_t refusals() const { return refusals_; }

private:
  friend class Reception;

  Mirror mirror_of(const binlog::LogHeader& header);
  void make_durable();
  void notice_host(const binlog::Location& location, const std::string& host);

  io::Root root_;
  ingest::Report report_;
  std::mutex mutex_;
  std::map<io::Path, std::shared_ptr<Mirror::Shared>> mirrors_;
  std::mutex hosts_mutex_;
  std::mutex making_mutex_;
  bool is_durable_ = false;
  std::atomic<std::uint64_t> appended_bytes_ = 0;
  std::atomic<std::uint64_t> refusals_ = 0;
};

/// One sender's conversation with a root. It trusts nothing that it is given.
class Reception final : public Destination {
public:
  /// `host` is how the sender names itself. The folder must outlive this.
  Reception(MirrorFolder& folder, std::string host) : folder_(&folder), host_(std::move(host)) {}

  std::vector<Receipt> ask(const std::vector<std::string>& headers) override;
  void begin(const std::string& header, const Mark& from) override;
  void append(std::string_view frames) override;
  std::vector<Receipt> sync() override;

private:
  struct Delivery {
    binlog::Location location;
    Receipt receipt;
    /// Set while appends are taken.
    std::optional<Mirror> mirror;
  };

  void look_up(const std::string& header_bytes, Delivery& delivery);
  /// Turns an Error into the delivery's refusal. Threads may call it for different deliveries.
  void attempt(Delivery& delivery, const std::function<void()>& step);

  MirrorFolder* folder_;
  std::string host_;
  std::vector<Delivery> deliveries_;
  std::mutex reporting_;
  /// The sender keeps trying, and the log should not fill with one message.
  std::set<std::string> reported_;
};

} // namespace tailrace::ship
