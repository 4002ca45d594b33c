#include "tailrace/ingest/files/file_partition.hpp"

#include <charconv>
#include <filesystem>
#include <set>

#include "tailrace/ingest/files/time_text.hpp"
#include "tailrace/schema/names.hpp"
#include "tailrace/schema/partition.hpp"

namespace tailrace::ingest {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    const char* digits = text.data() + i + 1;
    if (unsigned char coded = 0; text[i] == '%' && i + 2 < text.size() &&
                                 std::from_chars(digits, digits + 2, coded, 16).ptr == digits + 2) {
      byte = coded;
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

std::optional<std::string> value_in_folders(const std::string& path, const std::string& column) {
  std::optional<std::string> value;
  for (const auto& part : std::filesystem::absolute(path).lexically_normal().parent_path()) {
    const std::string_view name = part.native();
    if (schema::same_name(name.substr(0, column.size() + 1), column + "=")) {
      value = percent_decoded(name.substr(column.size() + 1));
    }
  }
  return value;
}

/// Each date such as 20131008, 2013-10-08 or 2013_10_08 that no digit touches.
std::set<std::string> dates_in(const std::string& name) {
  std::string shape = " " + name + " ";
  for (char& c : shape) {
    c = c >= '0' && c <= '9' ? '9' : ' ';
  }
  std::set<std::string> dates;
  for (const std::string_view form : {" 99999999 ", " 9999 99 99 "}) {
    for (auto at = shape.find(form); at != std::string::npos; at = shape.find(form, at + 1)) {
      std::string digits = name.substr(at, form.size() - 2);
      std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
      try {
        dates.insert(binlog::DayCalendar::day_text(read_date_time(digits, DateOrder::unknown).day));
      } catch (const Error&) {
        // Such digits may as well be a serial number.
      }
    }
  }
  std::erase_if(dates, [](const std::string& date) {
    return date.size() != 10 || date < "19" || date > "22";
  });
  return dates;
}

} // namespace

std::optional<binlog::Partition>
file_partition(const schema::Table& table, const ReadOptions& options, const std::string& path) {
  if (options.partition && options.partition_from_name) {
    throw Error("--partition and --partition-from-name exclude each other");
  }
  if (options.partition) {
    return schema::parse_partition(table, *options.partition);
  }
  if (!options.partition_from_name) {
    return std::nullopt;
  }
  binlog::Partition partition;
  for (const schema::PartitioningColumn& column : table.partitioning_columns) {
    std::optional<std::string> value = value_in_folders(path, column.name);
    if (!value && schema::is_partitioned_by_day(table)) {
      const auto dates = dates_in(std::filesystem::path(path).filename());
      if (dates.size() != 1) {
        throw Error(dates.empty() ? "the name has no date such as 2013-10-08 or 20131008"
                                  : "the name has several dates",
                    path, "give the partition with --partition");
      }
      value = *dates.begin();
    }
    if (!value) {
      throw Error("no folder of the path is named " + column.name + "=VALUE", path,
                  "give the partition with --partition");
    }
    partition.push_back(schema::canonical_value(column, *value));
  }
  return partition;
}

} // namespace tailrace::ingest
