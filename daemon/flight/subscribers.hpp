#pragma once

#include <atomic>
#include <map>

#include "tailrace/daemon/flight/messages.hpp"
#include "tailrace/daemon/flight/queries.hpp"
#include "tailrace/daemon/part.hpp"

namespace tailrace::flight {

/// The subscriptions that are open. Each runs on its call's thread. Any thread may call it.
class Subscribers {
public:
  Subscribers(const daemon::PartContext& context, Queries& queries,
              const daemon::FlightConfig& config);

  void reload(const daemon::FlightConfig& config);
  void collect(daemon::Metrics& metrics) const;
  /// Only notes the location and wakes those who wait.
  void on_rows(const binlog::Location& location);
  /// See `Service::subscribe`.
  void serve(const Call& call, const SubscriptionRequest& request, const Subscriber& subscriber);
  /// Tells those who are there to connect again.
  void dismiss();

private:
  struct Inbox;

  void check_resume(const query::Subscription& subscription, const binlog::TableName& table);
  void stream(const Call& call, const schema::Table& table, query::Subscription& subscription,
              Inbox& inbox, const Subscriber& subscriber);
  void check_still_wanted(const Call& call, const schema::Table& table);

  daemon::PartContext context_;
  Queries* queries_;
  schema::Catalog catalog_;
  Gate open_;
  /// Those that are reading old rows, which can take whole cores.
  Gate catching_up_;
  std::atomic<std::uint64_t> messages_ = 0;

  std::mutex mutex_;
  std::multimap<binlog::TableName, Inbox*> inboxes_;
};

} // namespace tailrace::flight
