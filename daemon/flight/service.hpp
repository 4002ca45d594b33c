#pragma once

// What the Flight server asks of the daemon. Any thread may call it.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "tailrace/query/arrow_rows.hpp"

namespace tailrace::flight {

using query::ArrowBatch;
using query::ArrowRows;

/// A failure that is not the request's own fault, as a plain Error is taken to be.
class CallError : public Error {
public:
  enum class Kind : std::uint8_t { unauthenticated, forbidden, timed_out, cancelled, unavailable };

  CallError(Kind kind, std::string cause, std::string remedy = {})
      : Error(std::move(cause), "", std::move(remedy)), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }

private:
  Kind kind_;
};

struct Call {
  /// The header's value.
  std::string authorization;
  /// The client's address and port, which stand for its connection.
  std::string peer;
  /// Only the call's own thread may ask.
  std::function<bool()> is_cancelled;
};

struct Prepared {
  /// Holds the statement itself, so an idle one costs the daemon nothing and outlives a restart.
  std::string handle;
  std::shared_ptr<arrow::Schema> result;
  std::shared_ptr<arrow::Schema> parameters;
};

struct Planned {
  /// Holds the statement and its values.
  std::string ticket;
  /// What `cancel` takes.
  std::string id;
  std::shared_ptr<arrow::Schema> result;
};

struct Upload {
  /// `Namespace.Table`.
  std::string table;
  /// `source` and `partition`.
  std::map<std::string, std::string> options;
};

/// One message of a subscription. docs/clients.md describes the JSON.
struct Update {
  /// Null when it has none.
  ArrowBatch rows;
  std::string metadata;
};

struct Subscriber {
  std::function<void(const std::shared_ptr<arrow::Schema>&)> begin;
  /// Waits while the client is not reading, and throws once it has gone.
  std::function<void(const Update&)> send;
};

class Service {
public:
  virtual ~Service() = default;

  /// Throws unless the header holds a token. Every call passes this before any of the rest.
  virtual void admit(const std::string& authorization) = 0;

  /// A handle for a statement that will not be given values.
  virtual std::string handle_of(const std::string& sql) = 0;
  virtual Prepared prepare(const Call& call, const std::string& sql) = 0;
  /// The statement will run once for each row.
  virtual void bind(const std::string& handle, const ArrowRows& values) = 0;
  virtual void close(const std::string& handle) = 0;
  virtual std::shared_ptr<arrow::Schema> describe(const Call& call, const std::string& handle) = 0;
  /// A commit is carried out here, since a client need not fetch a result without columns.
  virtual Planned plan(const Call& call, const std::string& handle) = 0;
  /// The rows must not outlive the call.
  virtual ArrowRows read(const Call& call, const std::string& ticket) = 0;
  /// False when the query has ended, or has not begun.
  virtual bool cancel(const std::string& id) = 0;

  /// All or nothing. Returns the number of rows once they are durable.
  virtual std::uint64_t upload(const Call& call, const Upload& upload, const ArrowRows& rows) = 0;
  /// As `incremental begin` and `incremental commit` do.
  virtual std::string begin_cursor(const Call& call, const std::string& table,
                                   const std::string& id) = 0;
  virtual void commit_cursor(const Call& call, const std::string& id, const std::string& token) = 0;
  /// Ends only by throwing.
  virtual void subscribe(const Call& call, const std::string& request,
                         const Subscriber& subscriber) = 0;
};

} // namespace tailrace::flight
