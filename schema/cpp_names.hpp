#pragma once

#include <string>
#include <string_view>

namespace tailrace::schema {

/// A name that is safe in C++. Other characters than ASCII letters, digits and `_` become `_`,
/// and a keyword or a well-known macro gets `_` added.
std::string cpp_identifier(std::string_view name);

} // namespace tailrace::schema
