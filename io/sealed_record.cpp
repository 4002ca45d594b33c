#include "tailrace/io/sealed_record.hpp"

#include <fmt/format.h>

#include "tailrace/io/bytes.hpp"
#include "tailrace/io/checksum.hpp"

namespace tailrace::io {

std::string seal_record(RecordKind kind, std::string_view body) {
  ByteBuffer out;
  out.append(kind.magic);
  out.put(kind.version);
  out.put_text(body);
  out.put(checksum(out.view()));
  return std::string(out.view());
}

std::string_view unseal_record(RecordKind kind, std::string_view bytes, const Path& path) {
  ByteReader in(bytes);
  std::uint32_t version = 0;
  std::string_view body;
  try {
    const bool is_kind = in.take(kind.magic.size()) == kind.magic;
    version = in.get<std::uint32_t>();
    body = in.text();
    const std::uint64_t actual = checksum(bytes.substr(0, bytes.size() - in.rest().size()));
    if (!is_kind || in.get<std::uint64_t>() != actual) {
      throw Error("its checksum does not match");
    }
  } catch (const Error& error) {
    throw Error("the file is damaged: " + error.cause(), path.string());
  }
  if (version != kind.version) {
    throw Error(fmt::format("the file has format version {}, and this release reads version {}",
                            version, kind.version),
                path.string(), "upgrade Tailrace");
  }
  return body;
}

} // namespace tailrace::io
