#include "tailrace/schema/cpp_names.hpp"

#include "tailrace/schema/names.hpp"

namespace tailrace::schema {

std::string cpp_identifier(std::string_view name) {
  constexpr std::string_view reserved =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t"
      " char16_t char32_t class co_await co_return co_yield compl concept const const_cast"
      " consteval constexpr constinit continue decltype default delete do double dynamic_cast else"
      " enum explicit export extern false float for friend goto if inline int long mutable"
      " namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
      " register reinterpret_cast requires return short signed sizeof static static_assert"
      " static_cast struct switch template this thread_local throw true try typedef typeid"
      " typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq"
      " std assert errno linux unix stdin stdout stderr EOF NULL NAN INFINITY ";
  std::string identifier;
  for (const char c : name) {
    const bool is_plain = is_name_part(c) && c != '$' && static_cast<unsigned char>(c) < 0x80;
    identifier += is_plain ? c : '_';
  }
  if (identifier.starts_with("__") || !is_java_identifier(identifier)) {
    identifier.insert(0, "x");
  }
  return reserved.contains(" " + identifier + " ") ? identifier + "_" : identifier;
}

} // namespace tailrace::schema
