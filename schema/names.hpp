#pragma once

// Comparing and suggesting the names that users write.

#include <string>
#include <string_view>
#include <vector>

namespace tailrace::schema {

/// Whether they are equal but for the case of ASCII letters.
bool same_name(std::string_view a, std::string_view b);

/// Whether the byte may be part of a Java identifier. Any that is not ASCII may.
bool is_name_part(char c);
bool is_java_identifier(std::string_view name);

std::string_view trimmed(std::string_view text);
/// The trimmed items of a list that commas separate.
std::vector<std::string> split_list(std::string_view text);

/// What follows the last dot of a Java name.
std::string_view last_part(std::string_view qualified);

/// "did you mean X?" when one of `known` is close to `name`; otherwise a list of the first few.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

/// The known name that `name` is likely a misspelling of, or an empty string.
std::string closest_name(std::string_view name, const std::vector<std::string>& known);

} // namespace tailrace::schema
