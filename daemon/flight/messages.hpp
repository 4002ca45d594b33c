#pragma once

// The JSON of subscriptions, for both ends. docs/clients.md describes it.

#include <string>

#include "tailrace/query/live/subscription.hpp"

namespace tailrace::flight {

struct SubscriptionRequest {
  std::string table;
  query::SubscriptionOptions options;
};

struct UpdateNotes {
  query::ResumeToken changes;
  /// Every row that was there when the subscription began has been sent.
  bool is_live = false;
  std::vector<query::Retraction> retractions;
};

// Each reader throws an Error that names what is wrong.

std::string write_request(const SubscriptionRequest& request);
SubscriptionRequest read_request(const std::string& json);

std::string write_notes(const UpdateNotes& notes);
/// The retractions lack their table.
UpdateNotes read_notes(const std::string& json);

std::string write_resume_token(const query::ResumeToken& token);
query::ResumeToken read_resume_token(const std::string& json, const std::string& where);

} // namespace tailrace::flight
