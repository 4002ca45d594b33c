#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace tailrace {

/// The one failure type: what failed, where, and what to do about it.
class Error : public std::runtime_error {
public:
  /// `where` is a file with its line or offset, a table, or empty. `remedy` may be empty.
  explicit Error(std::string cause, std::string where = {}, std::string remedy = {},
                 std::error_code code = {})
      : std::runtime_error((where.empty() ? "" : where + ": ") + cause +
                           (remedy.empty() ? "" : "; " + remedy)),
        cause_(std::move(cause)), where_(std::move(where)), remedy_(std::move(remedy)),
        code_(code) {}

  const std::string& cause() const noexcept { return cause_; }
  const std::string& where() const noexcept { return where_; }
  const std::string& remedy() const noexcept { return remedy_; }
  /// Set when the operating system refused; such a failure may pass when tried again.
  std::error_code code() const noexcept { return code_; }

private:
  std::string cause_;
  std::string where_;
  std::string remedy_;
  std::error_code code_;
};

/// The failure of a system call that tried to `action` the file at `path`.
inline Error os_error(int number, const std::string& action, const std::string& path) {
  const std::error_code code(number, std::generic_category());
  const bool full = number == ENOSPC || number == EDQUOT;
  return Error("cannot " + action + ": " + code.message(), path,
               full ? "free some space on that disk" : "", code);
}

[[noreturn]] inline void assertion_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: Tailrace bug: expected %s\n", file, line, condition);
  std::abort();
}

} // namespace tailrace

/// Checks an invariant, in every build.
#define TAILRACE_ASSERT(condition)                                                                 \
  ((condition) ? static_cast<void>(0)                                                              \
               : ::tailrace::assertion_failed(#condition, __FILE__, __LINE__))
