#include "tailrace/schema/xml/document.hpp"

#include <iconv.h>

#include <algorithm>
#include <pugixml.hpp>

#include "tailrace/io/error.hpp"

namespace tailrace::schema::xml {
namespace {

/// Deeper than any element that means something.
constexpr int max_depth = 8;
/// Bounds the work that one file can cause. Each element and attribute has a `<` or an `=`.
constexpr std::ptrdiff_t max_parts = 100'000;

std::string encoding_of(const std::string& bytes) {
  switch (pugi::xml_document().load_buffer(bytes.data(), bytes.size()).encoding) {
  case pugi::encoding_utf16_le:
    return "UTF-16LE";
  case pugi::encoding_utf16_be:
    return "UTF-16BE";
  case pugi::encoding_utf32_le:
    return "UTF-32LE";
  case pugi::encoding_utf32_be:
    return "UTF-32BE";
  case pugi::encoding_latin1:
    return "ISO-8859-1";
  default:
    return "UTF-8";
  }
}

std::string transcode(std::string text, const std::string& from, const std::string& to,
                      const std::string& path) {
  if (from == to) {
    return text;
  }
  std::string result(4 * text.size(), '\0');
  char* in = text.data();
  char* out = result.data();
  std::size_t in_left = text.size();
  std::size_t out_left = result.size();
  iconv_t converter = ::iconv_open(to.c_str(), from.c_str());
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) {
    throw Error("cannot turn the text from " + from + " into " + to, path,
                "save the file as UTF-8");
  }
  result.resize(result.size() - out_left);
  return result;
}

/// The nodes point into `buffer`, which was parsed in place.
Element copy_tree(pugi::xml_node node, const char* buffer, int depth) {
  const auto offset_of = [&](const char* text) { return static_cast<std::size_t>(text - buffer); };
  Element element{node.name(), offset_of(node.name()) - 1};
  for (const pugi::xml_attribute attribute : node.attributes()) {
    element.attributes.push_back({attribute.name(), attribute.value(), offset_of(attribute.name()),
                                  offset_of(attribute.value())});
  }
  for (const pugi::xml_node child : node.children()) {
    if (child.type() != pugi::node_element) {
      element.text_offset = element.text_offset.value_or(child.offset_debug());
    } else if (depth < max_depth) {
      element.children.push_back(copy_tree(child, buffer, depth + 1));
    }
  }
  return element;
}

} // namespace

const Attribute* Element::find(std::string_view attribute, std::string_view other_spelling) const {
  const auto found = std::ranges::find_if(attributes, [&](const Attribute& candidate) {
    return candidate.name == attribute || candidate.name == other_spelling;
  });
  return found == attributes.end() ? nullptr : &*found;
}

std::vector<const Element*> Element::children_named(std::string_view child) const {
  std::vector<const Element*> found;
  for (const Element& element : children) {
    if (element.name == child) {
      found.push_back(&element);
    }
  }
  return found;
}

Document::Document(const SchemaFile& file, Problems& problems)
    : path_(file.path), encoding_(encoding_of(file.text)),
      text_(transcode(file.text, encoding_, "UTF-8", path_)) {
  line_starts_.push_back(text_.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (std::size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) {
      line_starts_.push_back(i + 1);
    }
  }

  if (std::ranges::count_if(text_, [](char c) { return c == '<' || c == '='; }) > max_parts) {
    problems.error(place(0), "a schema is limited to 100,000 tags and attributes");
    return;
  }

  std::string buffer = text_;
  pugi::xml_document parsed;
  const auto result = parsed.load_buffer_inplace(buffer.data(), buffer.size(),
                                                 pugi::parse_default | pugi::parse_trim_pcdata,
                                                 pugi::encoding_utf8);
  if (!result) {
    problems.error(place(result.offset),
                   std::string("not well-formed XML: ") + result.description(),
                   result.status == pugi::status_no_document_element
                       ? "a schema is one <Table> element; `tailrace schema infer` writes one for "
                         "a data file"
                       : "look for a missing quote, '/' or end tag, here or just before");
  } else if (const pugi::xml_node second = parsed.document_element().next_sibling()) {
    problems.error(place(second.offset_debug()), "there is more after the table's end",
                   "give each table a file of its own");
  } else {
    root_ = copy_tree(parsed.document_element(), buffer.data(), 0);
  }
}

std::string Document::encode(const std::string& text) const {
  return transcode(text, "UTF-8", encoding_, path_);
}

Place Document::place(std::size_t offset) const {
  offset = std::clamp(offset, line_starts_[0], text_.size());
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  const auto before = std::string_view(text_).substr(next_line[-1], offset - next_line[-1]);
  const auto characters =
      std::ranges::count_if(before, [](unsigned char c) { return (c & 0xC0U) != 0x80; });
  return {path_, static_cast<std::size_t>(next_line - line_starts_.begin()),
          static_cast<std::size_t>(characters) + 1};
}

Place Document::place(const Attribute& attribute, std::size_t value_index) const {
  std::size_t offset = attribute.value_offset;
  for (std::size_t i = 0; i < value_index && offset < text_.size(); ++i) {
    const std::string_view rest = std::string_view(text_).substr(offset, 10);
    const std::size_t end = rest.find_first_of("; &", 1);
    const bool is_entity = rest[0] == '&' && end != std::string_view::npos && rest[end] == ';';
    offset += is_entity ? end + 1 : rest.starts_with("\r\n") ? 2 : 1;
  }
  return place(offset);
}

} // namespace tailrace::schema::xml
