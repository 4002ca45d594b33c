#include "tailrace/daemon/flight/messages.hpp"

#include <nlohmann/json.hpp>

#include "tailrace/schema/names.hpp"

namespace tailrace::flight {
namespace {

using Json = nlohmann::json;

template <class Read> auto read_json(const std::string& text, const std::string& where, Read read) {
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& error) {
    throw Error(error.what(), where);
  }
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace

std::string write_request(const SubscriptionRequest& request) {
  return json_text({{"table", request.table},
                    {"columns", request.options.columns},
                    {"where", request.options.condition},
                    {"snapshot", request.options.wants_snapshot},
                    {"resume", request.options.resume}});
}

SubscriptionRequest read_request(const std::string& json) {
  return read_json(json, "the subscription's request", [](const Json& object) {
    SubscriptionRequest request{object.at("table").get<std::string>()};
    for (const auto& [key, value] : object.items()) {
      const std::vector<std::string> keys{"table", "columns", "where", "snapshot", "resume"};
      if (!std::ranges::contains(keys, key)) {
        throw Error("a subscription has no option " + key, "", schema::suggest(key, keys));
      }
    }
    const auto take = [&](const char* key, auto& field) {
      if (object.contains(key) && !object[key].is_null()) {
        object[key].get_to(field);
      }
    };
    take("columns", request.options.columns);
    take("where", request.options.condition);
    take("snapshot", request.options.wants_snapshot);
    take("resume", request.options.resume);
    return request;
  });
}

std::string write_notes(const UpdateNotes& notes) {
  Json object{{"resume", notes.changes}, {"live", notes.is_live}};
  for (const auto& [location, end_row] : notes.retractions) {
    object["replaced"].push_back(
        {{"partition", location.partition}, {"source", location.source}, {"below", end_row}});
  }
  return json_text(object);
}

UpdateNotes read_notes(const std::string& json) {
  return read_json(json, "the server's message", [](const Json& object) {
    UpdateNotes notes{object.at("resume").get<query::ResumeToken>(), object.at("live").get<bool>()};
    for (const Json& entry : object.value("replaced", Json::array())) {
      notes.retractions.push_back({{{},
                                    entry.at("partition").get<binlog::Partition>(),
                                    entry.at("source").get<std::string>()},
                                   entry.at("below").get<std::uint64_t>()});
    }
    return notes;
  });
}

std::string write_resume_token(const query::ResumeToken& token) { return json_text(token); }

query::ResumeToken read_resume_token(const std::string& json, const std::string& where) {
  return read_json(json, where,
                   [](const Json& object) { return object.get<query::ResumeToken>(); });
}

} // namespace tailrace::flight
