#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <vector>

namespace tailrace::schema {

/// A place in a schema file. Lines and columns count from 1, and columns count characters.
struct Place {
  std::string file;
  std::size_t line = 1;
  std::size_t column = 1;

  friend auto operator<=>(const Place&, const Place&) = default;
};

/// Gathers what is wrong with schemas, so that a user hears all of it at once.
class Problems {
public:
  void error(const Place& place, const std::string& cause, const std::string& remedy = {});
  /// For what can be deployed, but may not do what its author meant.
  void warning(const Place& place, const std::string& cause, const std::string& remedy = {});

  std::size_t error_count() const { return error_count_; }
  /// Throws one Error that lists every error and warning, when there is an error.
  void throw_errors() const;
  /// `file:line:column: warning: cause; remedy` for each problem of a file, in order of place.
  std::vector<std::string> lines_of(const std::string& file) const;

private:
  void add(const Place& place, const std::string& message, const std::string& remedy);

  std::vector<std::pair<Place, std::string>> problems_;
  std::size_t error_count_ = 0;
};

} // namespace tailrace::schema
