#include "tailrace/codegen/generate.hpp"

#include "tailrace/binlog/log_header.hpp"
#include "tailrace/codegen/embedded_headers.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/sequences.hpp"

namespace tailrace::codegen {
namespace {

void add_included(std::string_view text, std::vector<GeneratedFile>& found) {
  constexpr std::string_view directive = "\n#include ";
  for (auto at = text.find(directive); at != std::string_view::npos;
       at = text.find(directive, at + 1)) {
    const std::string_view rest = text.substr(at + directive.size() + 1);
    const std::string_view path = rest.substr(0, rest.find_first_of("\">"));
    const auto header = std::ranges::find(embedded_headers(), path, &EmbeddedHeader::path);
    if (header != embedded_headers().end() &&
        !schema::contains(found, path, &GeneratedFile::path)) {
      found.push_back({std::string(path), std::string(header->text)});
      add_included(header->text, found);
    }
  }
}

} // namespace

std::vector<GeneratedFile> generate(const schema::Table& table) {
  return {{table.name.text() + ".logger.hpp", logger_header(table)},
          {table.name.text() + ".listener.cpp", listener_source(table)}};
}

std::vector<GeneratedFile> runtime_for(const std::vector<GeneratedFile>& files) {
  std::vector<GeneratedFile> found;
  for (const GeneratedFile& file : files) {
    add_included(file.text, found);
  }
  return found;
}

void write_files(const io::Path& folder, const std::vector<GeneratedFile>& files) {
  for (const GeneratedFile& file : files) {
    if (io::read_file(io::real_file_system(), folder / file.path, UINT32_MAX) != file.text) {
      replace_shared_file(folder / file.path, file.text);
    }
  }
}

void replace_shared_file(const io::Path& path, std::string_view bytes) {
  io::FileSystem& fs = io::real_file_system();
  if (!fs.stat(path.parent_path())) { // this may make a root, whose name must last
    io::make_durable_directories(fs, path.parent_path());
  }
  const io::Path staged = path.parent_path() / ("." + binlog::LogId::random().text());
  try {
    fs.open(staged, io::OpenMode::create_new)->write_at(0, bytes);
    fs.rename(staged, path);
  } catch (const Error&) {
    fs.remove(staged);
    throw;
  }
}

} // namespace tailrace::codegen
