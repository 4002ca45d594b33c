#pragma once

// Our terms as the Parquet library's. Only the sources in this folder include it.

#include <parquet/types.h>

#include "tailrace/schema/merge_settings.hpp"
#include "tailrace/storage/history/leaf_values.hpp"

namespace tailrace::storage {

/// Definition levels of an array: an optional list of optional elements.
enum ArrayLevel : std::uint8_t {
  null_array = 0,
  empty_array = 1,
  null_element = 2,
  present_element = 3
};

inline parquet::Compression::type to_parquet(schema::Codec codec) {
  switch (codec) {
  case schema::Codec::snappy:
    return parquet::Compression::SNAPPY;
  case schema::Codec::gzip:
    return parquet::Compression::GZIP;
  case schema::Codec::lz4:
    return parquet::Compression::LZ4;
  case schema::Codec::uncompressed:
    return parquet::Compression::UNCOMPRESSED;
  case schema::Codec::zstd:
    break;
  }
  return parquet::Compression::ZSTD;
}

inline parquet::Encoding::type to_parquet(ValueEncoding encoding) {
  switch (encoding) {
  case ValueEncoding::dictionary:
    return parquet::Encoding::RLE_DICTIONARY;
  case ValueEncoding::deltas:
    return parquet::Encoding::DELTA_BINARY_PACKED;
  case ValueEncoding::delta_lengths:
    return parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
  case ValueEncoding::plain:
    break;
  }
  return parquet::Encoding::PLAIN;
}

} // namespace tailrace::storage
