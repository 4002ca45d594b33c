#include "tailrace/ingest/files/file_import.hpp"

#include "tailrace/ingest/files/file_loader.hpp"
#include "tailrace/ingest/files/file_partition.hpp"
#include "tailrace/schema/catalog.hpp"

namespace tailrace::ingest {

WriteReport import_files(const io::Root& root, const binlog::TableName& table_name,
                         const std::vector<std::string>& files, const ReadOptions& reading,
                         const ImportOptions& options) {
  const auto table = schema::Catalog(root).get(table_name.text());
  std::vector<ImportContents> contents;
  std::vector<std::uint64_t> sizes;
  std::uint64_t total_bytes = 0;
  // The hash goes into the logs' headers, so a pipe is copied in order to be read twice.
  std::map<std::size_t, InputFile> copies;
  for (const std::string& path : files) {
    auto partition = file_partition(*table, reading, path);
    InputFile file(path);
    const InputFile& stored =
        file.is_pipe() ? copies.try_emplace(contents.size(), file.name(), "", file).first->second
                       : file;
    contents.push_back({file.name(), stored.hash(), std::move(partition)});
    total_bytes +=
        sizes.emplace_back(InputFile::size_unless_pipe(path).value_or(file.bytes_read()));
  }

  StagedImport staged(root, *table, options, contents);
  FileLoader loader(staged.encoder(), reading, total_bytes);
  for (std::size_t i = 0; i < files.size(); ++i) {
    staged.begin_contents(i);
    std::optional<InputFile> opened;
    loader.load(copies.contains(i) ? copies.at(i) : opened.emplace(files[i]), sizes[i],
                contents[i].partition);
  }
  return staged.publish();
}

} // namespace tailrace::ingest
