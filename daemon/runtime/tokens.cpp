#include "tailrace/daemon/runtime/tokens.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tailrace/binlog/location.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/names.hpp"

namespace tailrace::daemon {
namespace {

constexpr std::size_t random_bytes = 24;
constexpr std::size_t min_token_length = 16;
constexpr std::uint64_t max_token_file_bytes = 1 << 20;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

/// Digests are of one length, so comparing them tells nothing of a token's.
std::string digest_of(std::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  ::SHA256(bytes_of(token), token.size(), room_in(digest));
  return digest;
}

std::vector<std::string> read_tokens(const io::Path& path) {
  const auto text = io::read_file(io::real_file_system(), path, max_token_file_bytes);
  if (!text) {
    throw os_error(ENOENT, "read the token", path);
  }
  std::vector<std::string> tokens;
  std::size_t number = 0;
  const std::size_t start = text->starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (const std::string_view line : binlog::split(std::string_view(*text).substr(start), '\n')) {
    ++number;
    const std::string_view token = schema::trimmed(line);
    if (token.empty() || token.starts_with('#')) {
      continue;
    }
    if (token.size() < min_token_length ||
        !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
      throw Error(
          fmt::format("a token is {} or more ASCII characters without spaces", min_token_length),
          fmt::format("{}:{}", path.string(), number));
    }
    tokens.emplace_back(token);
  }
  if (tokens.empty()) {
    throw Error("the file holds no token", path,
                "write one in it; a daemon generates its own once the file is deleted");
  }
  return tokens;
}

void generate_token(const io::Path& path) {
  io::FileSystem& fs = io::real_file_system();
  const io::Path folder = path.parent_path();
  if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw os_error(errno, "create", folder);
  }
  std::string random(random_bytes, '\0');
  TAILRACE_ASSERT(::RAND_bytes(room_in(random), random_bytes) == 1);
  // The file is for its owner alone from its first moment.
  std::string staged = folder / ".new-XXXXXX";
  const int descriptor = ::mkstemp(staged.data());
  if (descriptor < 0) {
    throw os_error(errno, "create", path);
  }
  ::close(descriptor);
  const auto file = fs.open(staged, io::OpenMode::write);
  file->write_at(0, io::to_hex(random) + "\n");
  file->sync();
  fs.rename(staged, path);
  io::sync_names(fs, folder, 1);
}

std::optional<std::string_view> after_scheme(std::string_view header, std::string_view scheme) {
  if (header.size() < scheme.size() ||
      ::strncasecmp(header.data(), scheme.data(), scheme.size()) != 0) {
    return std::nullopt;
  }
  return schema::trimmed(header.substr(scheme.size()));
}

std::string password_in(std::string_view base64) {
  // gRPC clients leave the padding out.
  const std::string padded = std::string(base64).append((4 - (base64.size() % 4)) % 4, '=');
  std::string pair(padded.size(), '\0');
  if (::EVP_DecodeBlock(room_in(pair), bytes_of(padded), static_cast<int>(padded.size())) < 0) {
    return "";
  }
  pair.resize(pair.find_last_not_of('\0') + 1);
  return pair.contains(':') ? pair.substr(pair.find(':') + 1) : "";
}

} // namespace

io::Path token_path(const io::Root& root, Access access) {
  return root.path() / "tokens" / (access == Access::read_write ? "read-write" : "read-only");
}

Tokens::Tokens(const io::Root& root) : root_(root) { reload(); }

void Tokens::reload() {
  std::vector<std::pair<std::string, Access>> digests;
  for (const Access access : {Access::read_only, Access::read_write}) {
    const io::Path path = token_path(root_, access);
    if (struct stat file{}; ::stat(path.c_str(), &file) != 0 && errno == ENOENT) {
      generate_token(path);
    } else if ((file.st_mode & S_IRWXO) != 0) {
      throw Error("the file's mode opens the token to every user", path,
                  "delete it to have a new one generated, or `chmod 600` it");
    }
    for (const std::string& token : read_tokens(path)) {
      digests.emplace_back(digest_of(token), access);
    }
  }
  const std::scoped_lock lock(mutex_);
  digests_ = std::move(digests);
}

Access Tokens::access_of(std::string_view token) const {
  const std::string given = digest_of(token);
  Access found = Access::none;
  const std::scoped_lock lock(mutex_);
  for (const auto& [digest, access] : digests_) {
    found = ::CRYPTO_memcmp(given.data(), digest.data(), digest.size()) == 0 ? access : found;
  }
  return found;
}

Access Tokens::access_of_header(std::string_view authorization) const {
  if (const auto basic = after_scheme(authorization, "Basic ")) {
    return access_of(password_in(*basic));
  }
  return access_of(after_scheme(authorization, "Bearer ").value_or(""));
}

std::string read_token_file(const io::Path& path) { return read_tokens(path).front(); }

std::optional<std::string> token_from_environment() {
  const char* value = std::getenv("TAILRACE_TOKEN");
  const std::string_view token = schema::trimmed(value != nullptr ? value : "");
  return token.empty() ? std::nullopt : std::optional(std::string(token));
}

std::string find_token(const io::Root& root, Access needed) {
  for (const Access access : {Access::read_only, Access::read_write}) {
    if (const io::Path path = token_path(root, access);
        access >= needed && ::access(path.c_str(), R_OK) == 0) {
      return read_token_file(path);
    }
  }
  if (auto token = token_from_environment()) {
    return std::move(*token);
  }
  throw Error("cannot read the daemon's token", token_path(root, needed),
              "run this as the daemon's user, or set TAILRACE_TOKEN");
}

} // namespace tailrace::daemon
