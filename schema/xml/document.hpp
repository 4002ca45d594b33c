#pragma once

// A schema file as a tree that knows where each of its parts was written.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/schema/problems.hpp"
#include "tailrace/schema/schema_file.hpp"

namespace tailrace::schema::xml {

/// Offsets count bytes of `Document::text`.
struct Attribute {
  std::string name;
  std::string value;
  std::size_t offset = 0;
  std::size_t value_offset = 0;
};

struct Element {
  std::string name;
  /// Of its `<`.
  std::size_t offset = 0;
  std::vector<Attribute> attributes;
  std::vector<Element> children;
  /// Of the first text among its children.
  std::optional<std::size_t> text_offset;

  /// The attribute of either name, or null.
  const Attribute* find(std::string_view attribute, std::string_view other_spelling = {}) const;
  std::vector<const Element*> children_named(std::string_view child) const;
};

class Document {
public:
  /// Reads UTF-8, UTF-16, UTF-32 or a declared ISO-8859-1, and reports what is not well-formed.
  Document(const SchemaFile& file, Problems& problems);

  /// Empty when the file is not well-formed.
  const std::optional<Element>& root() const { return root_; }
  /// In UTF-8.
  const std::string& text() const { return text_; }
  /// UTF-8 text in the file's own encoding.
  std::string encode(const std::string& text) const;

  Place place(std::size_t offset) const;
  /// Of one byte of an attribute's value.
  Place place(const Attribute& attribute, std::size_t value_index) const;

private:
  std::string path_;
  std::string encoding_;
  std::string text_;
  std::vector<std::size_t> line_starts_;
  std::optional<Element> root_;
};

} // namespace tailrace::schema::xml
