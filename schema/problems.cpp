#include "tailrace/schema/problems.hpp"

#include <algorithm>

#include "tailrace/io/error.hpp"

namespace tailrace::schema {

void Problems::error(const Place& place, const std::string& cause, const std::string& remedy) {
  ++error_count_;
  add(place, "error: " + cause, remedy);
}

void Problems::warning(const Place& place, const std::string& cause, const std::string& remedy) {
  add(place, "warning: " + cause, remedy);
}

void Problems::add(const Place& place, const std::string& message, const std::string& remedy) {
  std::string line = place.file + ":" + std::to_string(place.line) + ":" +
                     std::to_string(place.column) + ": " + message +
                     (remedy.empty() ? "" : "; " + remedy);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  std::pair problem(place, std::move(line));
  const auto after = std::ranges::upper_bound(problems_, problem);
  if (after == problems_.begin() || after[-1] != problem) {
    problems_.insert(after, std::move(problem));
  }
}

void Problems::throw_errors() const {
  if (error_count_ > 0) {
    std::string message = "the schema is not valid:";
    for (const auto& problem : problems_) {
      message += "\n" + problem.second;
    }
    throw Error(message);
  }
}

std::vector<std::string> Problems::lines_of(const std::string& file) const {
  std::vector<std::string> lines;
  for (const auto& [place, line] : problems_) {
    if (place.file == file) {
      lines.push_back(line);
    }
  }
  return lines;
}

} // namespace tailrace::schema
