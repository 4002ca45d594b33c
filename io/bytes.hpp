#pragma once

// Little-endian records in memory. Producers compile this header, so it is C++17.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tailrace/io/error.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Tailrace's formats are little-endian");

namespace tailrace::io {

/// Reads a value from an address of any alignment.
template <class T> T load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T> void store(void* address, const T& value) {
  std::memcpy(address, &value, sizeof value);
}

/// The first eight bytes, or all with zeros after them. It reads nothing past the end.
inline std::uint64_t load_short(std::string_view bytes) {
  const std::size_t size = bytes.size();
  const auto at = [&](auto kind, std::size_t offset) {
    return std::uint64_t{load<decltype(kind)>(bytes.data() + offset)} << (8 * offset);
  };
  if (size >= 8) {
    return at(std::uint64_t{}, 0);
  }
  if (size >= 4) {
    return at(std::uint32_t{}, 0) | at(std::uint32_t{}, size - 4);
  }
  const std::uint8_t byte = 0;
  return size == 0 ? 0 : at(byte, 0) | at(byte, size / 2) | at(byte, size - 1);
}

/// `memcpy`, with no call for the short strings that most columns hold.
inline void copy_bytes(char* out, std::string_view bytes) {
  const char* in = bytes.data();
  const std::size_t size = bytes.size();
  // Hides where the text is from, or GCC 12 warns of branches that a short literal never takes.
  __asm__("" : "+r"(in));
  if (size >= 8) {
    std::memcpy(out, in, size);
  } else if (size >= 4) {
    store(out, load<std::uint32_t>(in));
    store(out + size - 4, load<std::uint32_t>(in + size - 4));
  } else if (size > 0) {
    out[0] = in[0];
    out[size / 2] = in[size / 2];
    out[size - 1] = in[size - 1];
  }
}

[[gnu::always_inline]] inline bool is_ascii(std::string_view bytes) {
  unsigned char all = 0;
  for (const char byte : bytes) {
    all |= static_cast<unsigned char>(byte);
  }
  return all < 0x80;
}

/// Growable bytes, aligned to 16, that are not zeroed when they grow. `slack_bytes` past the end
/// may be read and overwritten, which lets short values be moved as whole words.
class ByteBuffer {
public:
  static constexpr std::size_t slack_bytes = 32;

  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { *this = std::move(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  char* data() { return data_.get(); }
  const char* data() const { return data_.get(); }
  template <class T> T* as() { return reinterpret_cast<T*>(data_.get()); }
  template <class T> const T* as() const { return reinterpret_cast<const T*>(data_.get()); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_.get(), size_}; }

  void clear() { size_ = 0; }
  void resize(std::size_t size) {
    if (size >= capacity_) {
      grow(size);
    }
    size_ = size;
  }
  /// Adds `size` unset bytes and returns where they start.
  char* extend(std::size_t size) {
    resize(size_ + size);
    return data_.get() + size_ - size;
  }
  void append(std::string_view bytes) { copy_bytes(extend(bytes.size()), bytes); }
  void fill(std::size_t count, int byte) { std::memset(extend(count), byte, count); }
  template <class T> void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    store(extend(sizeof value), value);
  }
  /// Writes what `ByteReader::text` reads.
  void put_text(std::string_view text) {
    put(static_cast<std::uint32_t>(text.size()));
    append(text);
  }

private:
  [[gnu::noinline]] void grow(std::size_t size) {
    const std::size_t capacity = std::max(size + 1, 2 * capacity_);
    std::unique_ptr<char[]> grown(new char[capacity + slack_bytes]);
    std::copy_n(data_.get(), size_, grown.get());
    data_ = std::move(grown);
    capacity_ = capacity;
  }

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Takes fields from untrusted bytes, and throws an Error rather than pass their end.
class ByteReader {
public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) {
      overrun(size);
    }
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <class T> T get() { return load<T>(take(sizeof(T)).data()); }
  std::string_view text() { return take(get<std::uint32_t>()); }

private:
  [[noreturn, gnu::noinline]] void overrun(std::uint64_t size) const {
    throw Error("a field needs " + std::to_string(size) + " bytes where " +
                std::to_string(rest_.size()) + " are left");
  }

  std::string_view rest_;
};

} // namespace tailrace::io
