#pragma once

#include <list>
#include <map>
#include <mutex>
#include <string>

namespace tailrace::flight {

/// What clients leave with the daemon and may never come back for. Past a total weight, what was
/// used longest ago is forgotten. Any thread may call it.
template <class Value> class RecentValues {
public:
  explicit RecentValues(std::size_t max_weight) : max_weight_(max_weight) {}

  /// An empty value when there is none.
  Value find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) {
      return {};
    }
    entries_.splice(entries_.end(), entries_, found->second);
    return found->second->value;
  }

  void put(const std::string& key, Value value, std::size_t weight) {
    const std::scoped_lock lock(mutex_);
    remove(key);
    places_[key] = entries_.insert(entries_.end(), {key, std::move(value), weight});
    for (weight_ += weight; weight_ > max_weight_;) {
      remove(entries_.front().key);
    }
  }

  void erase(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    remove(key);
  }

private:
  struct Entry {
    std::string key;
    Value value;
    std::size_t weight;
  };

  void remove(const std::string& key) {
    if (const auto place = places_.extract(key)) {
      weight_ -= place.mapped()->weight;
      entries_.erase(place.mapped());
    }
  }

  std::size_t max_weight_;
  std::size_t weight_ = 0;
  std::mutex mutex_;
  std::list<Entry> entries_;
  std::map<std::string, typename std::list<Entry>::iterator> places_;
};

} // namespace tailrace::flight
