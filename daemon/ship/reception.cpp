#include "tailrace/daemon/ship/reception.hpp"

#include "tailrace/binlog/log_name.hpp"
#include "tailrace/daemon/ship/source_hosts.hpp"
#include "tailrace/ingest/log_order.hpp"
#include "tailrace/io/parallel.hpp"
#include "tailrace/storage/intraday/location_reader.hpp"

namespace tailrace::ship {
namespace {

/// Forgetting a mirror costs only a longer `resume`.
constexpr std::size_t max_remembered_mirrors = 65536;
constexpr std::size_t max_reported_refusals = 100;

binlog::LogHeader admit_header(std::string_view bytes) {
  constexpr std::size_t envelope_bytes = binlog::log_prefix_bytes + sizeof(std::uint64_t);
  if (bytes.size() < envelope_bytes) {
    throw Error("this is not a log's header");
  }
  binlog::LogHeader header = binlog::decode_header_body(
      bytes.substr(binlog::log_prefix_bytes, bytes.size() - envelope_bytes));
  if (binlog::encode_header(header) != bytes || header.id.is_none() ||
      header.id == header.previous_id) {
    throw Error("the log's header is damaged, or of another format version");
  }
  binlog::log_name_prefix(header.location); // refuses names too long for a directory
  const std::string& source = header.location.source;
  if (source.empty() || binlog::is_side_fill(source)) {
    throw Error("a shipped log's source may not be empty or start with ~", header.location.text(),
                "run `tailrace sidefill` on the server itself");
  }
  if (!header.marks.replacements.empty()) {
    throw Error("a shipped log may not replace rows", header.location.text(),
                "run `tailrace import --mode replace` on the server itself");
  }
  return header;
}

} // namespace

Mirror MirrorFolder::mirror_of(const binlog::LogHeader& header) {
  const io::Path path = mirror_path(root_, header);
  const std::scoped_lock lock(mutex_);
  if (mirrors_.size() >= max_remembered_mirrors) {
    std::erase_if(mirrors_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  std::shared_ptr<Mirror::Shared>& shared = mirrors_[path];
  if (!shared) {
    shared = std::make_shared<Mirror::Shared>();
  }
  return {root_, path, header.id, shared};
}

void MirrorFolder::make_durable() {
  const std::scoped_lock lock(making_mutex_);
  if (!is_durable_ || !root_.fs().stat(mirror_folder(root_))) {
    is_durable_ = false;
    make_mirror_folder(root_);
    is_durable_ = true;
  }
}

void MirrorFolder::notice_host(const binlog::Location& location, const std::string& host) {
  const std::scoped_lock lock(hosts_mutex_);
  if (const auto warning = record_source_host(root_, location, host, binlog::system_nanos())) {
    report_(ingest::Severity::warning, *warning);
  }
}

std::vector<Receipt> Reception::ask(const std::vector<std::string>& headers) {
  if (headers.size() > max_logs_asked || !deliveries_.empty()) {
    throw Error("the sender asked about too many logs, or before a sync");
  }
  std::vector<Receipt> receipts;
  std::vector<std::pair<std::size_t, Delivery>> absent;
  for (const std::string& header : headers) {
    Delivery delivery;
    attempt(delivery, [&] { look_up(header, delivery); });
    receipts.push_back(delivery.receipt);
    if (delivery.receipt.standing == Standing::absent) {
      absent.emplace_back(receipts.size() - 1, std::move(delivery));
    }
  }
  // These will be begun one by one, and each would then wait for a sync behind the others' frames.
  io::for_each_sync(absent.size(), [&](std::size_t i) {
    auto& [number, delivery] = absent[i];
    attempt(delivery, [&] {
      folder_->make_durable();
      delivery.mirror->stage(headers[number]);
    });
    receipts[number] = delivery.receipt;
  });
  return receipts;
}

void Reception::begin(const std::string& header, const Mark& from) {
  if (deliveries_.size() == max_logs_begun) {
    throw Error("the sender began too many logs without a sync");
  }
  Delivery delivery;
  attempt(delivery, [&] {
    look_up(header, delivery);
    // Logs that follow no other take their order from their arrival.
    const bool would_overtake = std::ranges::any_of(deliveries_, [&](const Delivery& earlier) {
      return !earlier.mirror && earlier.location == delivery.location;
    });
    if (would_overtake || delivery.receipt.mark != from) {
      delivery.mirror.reset();
    } else if (delivery.receipt.standing == Standing::absent) {
      folder_->notice_host(delivery.location, host_);
      folder_->make_durable();
      delivery.mirror->create(header);
    }
  });
  deliveries_.push_back(std::move(delivery));
}

void Reception::append(std::string_view frames) {
  if (deliveries_.empty()) {
    throw Error("the sender sent frames of no log");
  }
  if (Delivery& delivery = deliveries_.back(); delivery.mirror) {
    attempt(delivery, [&] {
      delivery.mirror->append(frames);
      folder_->appended_bytes_ += frames.size();
    });
  }
}

std::vector<Receipt> Reception::sync() {
  std::vector<Delivery> deliveries = std::exchange(deliveries_, {});
  std::vector<Receipt> receipts(deliveries.size());
  io::for_each_sync(deliveries.size(), [&](std::size_t i) {
    Delivery& delivery = deliveries[i];
    if (delivery.mirror) {
      attempt(delivery, [&] {
        delivery.mirror->sync();
        delivery.receipt = {Standing::mirrored, delivery.mirror->mark()};
      });
    }
    receipts[i] = std::move(delivery.receipt);
  });
  return receipts;
}

// The ledger comes first, since a log that has ended may be compressed or gone. It is the
// checkpoint's: visible rows could still be lost.
void Reception::look_up(const std::string& header_bytes, Delivery& delivery) {
  const binlog::LogHeader header = admit_header(header_bytes);
  delivery.location = header.location;
  const storage::LocationState state = storage::read_durable_state(folder_->root_, header.location);
  const storage::LedgerEntry* entry = ingest::last_entry_of(state, header.id);
  std::optional<Mark> counted;
  if (entry != nullptr) {
    counted = {entry->to, entry->last_frame_offset, entry->last_frame_checksum};
  }
  if (entry != nullptr && entry->is_final) {
    const bool has_gap = std::ranges::any_of(state.ledger, [&](const storage::LedgerEntry& each) {
      return each.log == header.id && each.is_skipped;
    });
    delivery.receipt = {has_gap ? Standing::given_up : Standing::taken_in, *counted};
    return;
  }
  Mirror& mirror = delivery.mirror.emplace(folder_->mirror_of(header));
  const bool exists = mirror.resume(header_bytes, counted);
  delivery.receipt = {exists ? Standing::mirrored : Standing::absent, mirror.mark()};
}

void Reception::attempt(Delivery& delivery, const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    delivery.mirror.reset();
    delivery.receipt = {.standing = Standing::refused, .refusal = error.what()};
    ++folder_->refusals_;
    const std::scoped_lock lock(reporting_);
    if (reported_.size() < max_reported_refusals && reported_.insert(error.what()).second) {
      folder_->report_(ingest::Severity::error,
                       "refused a log from " + host_ + ": " + error.what());
    }
  }
}

} // namespace tailrace::ship
