#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "tailrace/io/root.hpp"
#include "tailrace/schema/table.hpp"

namespace tailrace::schema {

/// The tables deployed to a root, with every version that each has had, as of construction or the
/// last `refresh`. Any thread may call it. A version is read when it is first asked for, so a
/// damaged one throws, naming its file, only for those who need it.
class Catalog {
public:
  explicit Catalog(const io::Root& root);
  Catalog(Catalog&& other) noexcept;
  Catalog& operator=(Catalog&& other) noexcept;
  ~Catalog();

  /// Notices deploys, at the cost of listing one directory. True when there were any.
  bool refresh();

  /// Sorted.
  std::vector<binlog::TableName> tables() const;
  /// The newest version, or null.
  std::shared_ptr<const Table> current(const binlog::TableName& name) const;
  /// Any version from 1 to the newest; otherwise null.
  std::shared_ptr<const Table> version(const binlog::TableName& name, std::uint32_t number) const;
  /// The newest version of `Namespace.Table` as a user typed it, in any case. Throws an Error
  /// with a suggestion when there is no such table.
  std::shared_ptr<const Table> get(std::string_view name) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Makes a table's next version durable, in one step. The caller holds the root's schema lock.
void publish_version(const io::Root& root, const Table& table);

} // namespace tailrace::schema
