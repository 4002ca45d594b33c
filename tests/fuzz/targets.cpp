#include "tailrace/tests/fuzz/targets.hpp"

#include "tailrace/binlog/frame_encoder.hpp"

namespace tailrace::io {

std::uint64_t checksum(std::string_view /*bytes*/, std::uint64_t /*seed*/) { return 0; }

} // namespace tailrace::io

namespace tailrace::testing {
namespace {

void push_sample(binlog::ColumnBuffer& column, std::size_t row) {
  if (row % 3 == 2) {
    column.push_null();
  } else if (column.type().is_array) {
    push_sample(column.elements(), row);
    push_sample(column.elements(), row + 1);
    column.end_array();
  } else {
    binlog::visit(column.type().scalar, [&]<class T>(T zero) {
      if constexpr (binlog::is_text_v<T>) {
        // As bytes, the first is also an encoded array without elements.
        column.push(column.type().scalar == binlog::Scalar::bytes ? T("\0\0\0\0", 4) : "text");
      } else {
        column.push(static_cast<T>(zero + (row == 0 ? 0 : 1)));
      }
    });
  }
}

} // namespace

bool FuzzTarget::run(std::string_view input) const {
  try {
    return read(input);
  } catch (const Error&) {
    return false;
  }
}

std::vector<FuzzTarget> fuzz_targets() {
  return {log_target(), listener_target(), checkpoint_target(), block_target(), schema_target()};
}

void touch_values(const binlog::ColumnView& column) {
  for (std::size_t row = 0; row < column.rows; ++row) {
    if (column.is_null(row)) {
      continue;
    }
    if (column.type.is_array) {
      touch_values(column.array_at(row));
    } else if (const std::string_view bytes = column.bytes_at(row); !bytes.empty()) {
      [[maybe_unused]] const volatile char first = bytes.front();
      [[maybe_unused]] const volatile char last = bytes.back();
    }
  }
}

std::string sample_column(binlog::Type type, std::size_t rows) {
  binlog::ColumnBuffer column(type);
  for (std::size_t row = 0; row < rows; ++row) {
    push_sample(column, row);
  }
  io::ByteBuffer encoded;
  const binlog::ColumnView view = column.view();
  binlog::FrameEncoder().encode(&view, 1, encoded);
  return std::string(encoded.view());
}

} // namespace tailrace::testing
