#include "tailrace/daemon/flight/subscribers.hpp"

#include <set>

#include "tailrace/query/snapshot.hpp"
#include "tailrace/query/table_relation.hpp"

namespace tailrace::flight {
namespace {

/// Past this many, a subscriber that is not reading will look at the whole table instead.
constexpr std::size_t max_noted_locations = 1024;
/// How often a subscription asks whether its client, token and columns are still there.
constexpr std::chrono::milliseconds review_interval(250);

} // namespace

/// Where one subscriber has new rows. It is guarded by the owner's mutex.
struct Subscribers::Inbox {
  Inbox(Subscribers& subscribers, const binlog::TableName& table) : owner(&subscribers) {
    const std::scoped_lock lock(owner->mutex_);
    entry = owner->inboxes_.emplace(table, this);
  }
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox() {
    const std::scoped_lock lock(owner->mutex_);
    owner->inboxes_.erase(entry);
  }

  void pass_on(query::Subscription& subscription, std::chrono::steady_clock::time_point until) {
    std::unique_lock lock(owner->mutex_);
    const auto has_news = [this] { return !locations.empty() || is_dismissed; };
    if (subscription.is_caught_up()) {
      changed.wait_until(lock, until, has_news);
    }
    if (is_dismissed) {
      throw CallError(CallError::Kind::unavailable, "the server is stopping or restarting",
                      "subscribe again with the resume token");
    }
    const auto noted = std::exchange(locations, {});
    lock.unlock();
    if (noted.size() >= max_noted_locations) {
      subscription.notice_everything();
      return;
    }
    for (const binlog::Location& location : noted) {
      subscription.notice(location);
    }
  }

  Subscribers* owner;
  std::multimap<binlog::TableName, Inbox*>::iterator entry;
  std::condition_variable changed;
  std::set<binlog::Location> locations;
  bool is_dismissed = false;
};

Subscribers::Subscribers(const daemon::PartContext& context, Queries& queries,
                         const daemon::FlightConfig& config)
    : context_(context), queries_(&queries), catalog_(context.root),
      open_(config.max_subscriptions), catching_up_(query_threads(config)) {}

void Subscribers::reload(const daemon::FlightConfig& config) {
  open_.set_limit(config.max_subscriptions);
  catching_up_.set_limit(query_threads(config));
}

void Subscribers::collect(daemon::Metrics& metrics) const {
  metrics.gauge("flight_subscriptions", "Subscriptions that are open.",
                static_cast<double>(open_.inside()));
  metrics.counter("flight_subscription_messages_total", "Messages sent to subscribers.",
                  static_cast<double>(messages_));
}

void Subscribers::on_rows(const binlog::Location& location) {
  const std::scoped_lock lock(mutex_);
  for (auto [entry, end] = inboxes_.equal_range(location.table); entry != end; ++entry) {
    if (Inbox& inbox = *entry->second; inbox.locations.size() < max_noted_locations) {
      inbox.locations.insert(location);
      inbox.changed.notify_one();
    }
  }
}

void Subscribers::dismiss() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [table, inbox] : inboxes_) {
    inbox->is_dismissed = true;
    inbox->changed.notify_one();
  }
}

void Subscribers::serve(const Call& call, const SubscriptionRequest& request,
                        const Subscriber& subscriber) {
  const Gate::Pass pass = open_.try_enter();
  if (!pass) {
    throw CallError(CallError::Kind::unavailable, "the server has all the subscriptions it allows",
                    "close one, or raise `max_subscriptions` in [flight]");
  }
  const auto table = [&] {
    query::Snapshot snapshot(context_.root, catalog_);
    return query::base_table(snapshot, request.table);
  }();
  Inbox inbox(*this, table->name);
  query::Subscription subscription(context_.root, table, queries_->connect(), request.options);
  if (!request.options.resume.empty()) {
    check_resume(subscription, table->name);
  }
  subscriber.begin(subscription.schema());
  stream(call, *table, subscription, inbox, subscriber);
}

void Subscribers::check_resume(const query::Subscription& subscription,
                               const binlog::TableName& table) {
  if (!subscription.find_lost_rows()) {
    return;
  }
  // After a power loss the rows may still be in the logs, and not taken in again yet.
  const ingest::CatchUpReport report = context_.ingestion.catch_up({.table = table});
  if (const auto lost = subscription.find_lost_rows()) {
    const auto held = std::ranges::find(report.obstacles, *lost, &ingest::Obstacle::location);
    if (held != report.obstacles.end()) {
      throw CallError(CallError::Kind::unavailable,
                      "the resume token names rows that are held up: " + held->text());
    }
    throw Error("the resume token names rows that were lost, as with the power before their log "
                "was synced, or that are another root's",
                lost->text(), "drop the rows that you hold, and subscribe without the token");
  }
}

void Subscribers::stream(const Call& call, const schema::Table& table,
                         query::Subscription& subscription, Inbox& inbox,
                         const Subscriber& subscriber) {
  bool is_live = false;
  const auto send = [&](query::Delivery delivery) {
    subscriber.send({std::move(delivery.rows), write_notes({std::move(delivery.changes), is_live,
                                                            std::move(delivery.retractions)})});
    ++messages_;
  };
  for (auto next_review = std::chrono::steady_clock::now() + review_interval;;) {
    inbox.pass_on(subscription, next_review);
    if (const auto now = std::chrono::steady_clock::now(); now >= next_review) {
      next_review = now + review_interval;
      check_still_wanted(call, table);
      if (query::Delivery progress = subscription.take_progress(); !progress.changes.empty()) {
        send(std::move(progress));
      }
    }
    if (!subscription.is_caught_up()) {
      Gate::Pass turn = subscription.has_backlog()
                            ? catching_up_.enter([&] { check_still_wanted(call, table); })
                            : nullptr;
      std::vector<query::Delivery> deliveries = subscription.step();
      turn.reset();
      for (query::Delivery& delivery : deliveries) {
        send(std::move(delivery));
      }
    }
    if (!is_live && !subscription.has_backlog()) {
      is_live = true;
      send(subscription.take_progress());
    }
  }
}

void Subscribers::check_still_wanted(const Call& call, const schema::Table& table) {
  if (call.is_cancelled()) {
    throw CallError(CallError::Kind::cancelled, "the client has ended the subscription");
  }
  if (context_.tokens.access_of_header(call.authorization) == daemon::Access::none) {
    throw CallError(CallError::Kind::unauthenticated, "the token has been withdrawn");
  }
  catalog_.refresh();
  const auto current = catalog_.current(table.name);
  if (current && current->version == table.version) {
    return;
  }
  for (const schema::Column& column : table.columns) {
    if (!current || std::ranges::none_of(current->columns, [&](const schema::Column& other) {
          return other.id == column.id && other.type == column.type;
        })) {
      throw Error("column " + column.name + " has been dropped or given another type",
                  table.name.text(), "subscribe again with the resume token");
    }
  }
}

} // namespace tailrace::flight
