#include "tailrace/ingest/files/time_text.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include "tailrace/io/error.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::ingest {
namespace {

constexpr std::array<std::string_view, 12> month_names{
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> weekday_names{
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

/// Counts from 1; 0 when the word starts none of the names.
int name_number(std::string_view word, std::span<const std::string_view> names) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return word.size() >= 3 && schema::same_name(word, name.substr(0, word.size()));
  });
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

class TimeScanner {
public:
  TimeScanner(std::string_view text, const char* failure)
      : next_(text.data()), end_(text.data() + text.size()), failure_(failure) {}

  bool at_end() const { return next_ == end_; }
  void expect(bool condition) const {
    if (!condition) [[unlikely]] {
      fail();
    }
  }

  std::int64_t date(DateOrder order) {
    const char* start = next_;
    if (!at_digit()) {
      return date_from_word(order);
    }
    const int first = number(1, 8);
    const auto digits = next_ - start;
    if (digits == 8) {
      return day_number(first / 10'000, first / 100 % 100, first % 100);
    }
    expect((digits == 4 || digits <= 2) && take_any("-/. "));
    const bool is_named = !at_digit();
    skip(" ");
    const int second = is_named ? month(word()) : number(1, 2);
    expect(take_any("-/. "));
    if (digits == 4) {
      return day_number(first, second, number(1, 2));
    }
    if (order == DateOrder::unknown && !is_named && first != second && first <= 12 &&
        second <= 12) {
      year();
      throw Error("may have its day or its month first", "",
                  "pass --date-order dmy or --date-order mdy");
    }
    const bool is_month_first =
        !is_named && (order == DateOrder::unknown ? second > 12 : order == DateOrder::month_first);
    return is_month_first ? day_number(year(), first, second) : day_number(year(), second, first);
  }

  /// kdb+ writes `D`, FIX `-`, and web servers `:`.
  void skip_date_separator() {
    expect(take_any("T tD-_:,"));
    skip(" ");
  }

  std::int64_t time_of_day() {
    const char* start = next_;
    int hour = number(1, 6);
    int minute = 0;
    int second = 0;
    std::int64_t nanos = 0;
    if (next_ - start == 6) {
      second = hour % 100;
      minute = hour / 100 % 100;
      hour /= 10'000;
      nanos = fraction();
    } else {
      expect(next_ - start <= 2 && take(':'));
      minute = number(2, 2);
      if (take(':')) {
        second = number(2, 2);
        nanos = fraction();
      }
    }
    hour = on_24_hour_clock(hour);
    expect(hour < 24 && minute < 60 && second < 60);
    return (((hour * 3600) + (minute * 60) + second) * nanos_per_second) + nanos;
  }

  /// Reads to the end of the text.
  WrittenTime in_zone(WrittenTime time) {
    skip(" ");
    const bool is_utc = take('Z') || take('z') || take("UTC") || take("GMT");
    if (const bool is_west = take('-'); is_west || take('+')) {
      const int hours = number(1, 2);
      const int minutes = take(':') || at_digit() ? number(2, 2) : 0;
      const int seconds = take(':') ? number(2, 2) : 0;
      expect(hours <= 18 && minutes < 60 && seconds < 60);
      time.offset_seconds = (is_west ? -1 : 1) * ((hours * 3600) + (minutes * 60) + seconds);
    } else if (is_utc) {
      time.offset_seconds = 0;
    }
    if (at_end()) {
      return time;
    }
    skip(" ");
    const std::string_view rest(next_, end_);
    if (time.offset_seconds) {
      // Java and JavaScript add the zone's name, which says no more than the offset did.
      expect(take_any("[(") && (rest.ends_with(']') || rest.ends_with(')')));
    } else if (rest == "EST" || rest == "EDT") {
      time.offset_seconds = (rest == "EST" ? -5 : -4) * 3600;
    } else if (rest == "ET" || rest == "NY") {
      time.zone = "America/New_York";
    } else {
      expect(!word().empty());
      if (!rest.contains('/')) {
        throw Error("ends in a word that names no one time zone", "",
                    "write an offset such as +02:00 or a name such as Europe/Paris");
      }
      time.zone = rest;
    }
    return time;
  }

private:
  [[noreturn]] void fail() const { throw Error(failure_); }
  bool at_digit() const { return !at_end() && *next_ >= '0' && *next_ <= '9'; }

  bool take(char wanted) {
    const bool found = !at_end() && *next_ == wanted;
    next_ += found ? 1 : 0;
    return found;
  }
  bool take(std::string_view wanted) {
    const bool found = std::string_view(next_, end_).starts_with(wanted);
    next_ += found ? wanted.size() : 0;
    return found;
  }
  bool take_any(std::string_view choices) {
    return std::ranges::any_of(choices, [this](char choice) { return take(choice); });
  }
  void skip(std::string_view choices) {
    while (take_any(choices)) {
    }
  }

  int number(int fewest_digits, int most_digits) {
    int value = 0;
    int digits = 0;
    for (; digits < most_digits && at_digit(); ++digits) {
      value = (value * 10) + (*next_++ - '0');
    }
    expect(digits >= fewest_digits);
    return value;
  }

  std::string_view word() {
    const char* start = next_;
    next_ =
        std::find_if_not(next_, end_, [](char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; });
    return {start, next_};
  }

  int month(std::string_view name) const {
    const int found = name_number(name, month_names);
    expect(found != 0);
    return found;
  }

  int year() {
    const char* start = next_;
    const int value = number(2, 4);
    if (next_ - start != 4) {
      throw Error("has a year without its century", "", "save the dates with four-digit years");
    }
    return value;
  }

  std::int64_t date_from_word(DateOrder order) {
    std::string_view name = word();
    skip("., -");
    if (name_number(name, weekday_names) != 0) {
      if (at_digit()) {
        return date(order);
      }
      name = word();
      skip(". -");
    }
    const int month_number = month(name);
    const int day = number(1, 2);
    skip(", -");
    return day_number(year(), month_number, day);
  }

  static std::int64_t day_number(int year, int month, int day) {
    const auto date = std::chrono::year(year) / month / day;
    if (!date.ok()) {
      throw Error("names a day that the calendar does not have");
    }
    return std::chrono::sys_days(date).time_since_epoch().count();
  }

  std::int64_t fraction() {
    if (!take('.') && !take(',')) {
      return 0;
    }
    constexpr std::array<std::int64_t, 10> nanos_per_unit{
        0, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1'000, 100, 10, 1};
    const char* start = next_;
    const int units = number(1, 9);
    const std::int64_t nanos = units * nanos_per_unit[next_ - start];
    skip("0");
    if (at_digit()) {
      throw Error("is finer than a nanosecond");
    }
    return nanos;
  }

  int on_24_hour_clock(int hour) {
    if (at_end() || *next_ == '-' || *next_ == '+' || *next_ == 'Z') {
      return hour;
    }
    const char* start = next_;
    static_cast<void>(take(' ') || take("\u202F"));
    const std::string_view half = word();
    const bool is_afternoon = schema::same_name(half, "PM");
    if (!is_afternoon && !schema::same_name(half, "AM")) {
      next_ = start;
      return hour;
    }
    expect(hour >= 1 && hour <= 12);
    return (hour % 12) + (is_afternoon ? 12 : 0);
  }

  const char* next_;
  const char* end_;
  const char* failure_;
};

} // namespace

WrittenTime read_date_time(std::string_view text, DateOrder order) {
  TimeScanner scanner(text, "is not a date or time such as 2024-01-31 or 2024-01-31 09:30:00");
  WrittenTime time{.day = scanner.date(order)};
  if (scanner.at_end()) {
    return time;
  }
  scanner.skip_date_separator();
  time.nanos = scanner.time_of_day();
  return scanner.at_end() ? time : scanner.in_zone(time);
}

std::int64_t read_time_of_day(std::string_view text) {
  TimeScanner scanner(text, "is not a time of day such as 09:30:00");
  const std::int64_t nanos = scanner.time_of_day();
  scanner.expect(scanner.at_end());
  return nanos;
}

} // namespace tailrace::ingest
