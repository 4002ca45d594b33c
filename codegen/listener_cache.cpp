#include "tailrace/codegen/listener_cache.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <reproc++/run.hpp>

#include "tailrace/codegen/generate.hpp"
#include "tailrace/io/posix_file_system.hpp"
#include "tailrace/io/whole_files.hpp"
#include "tailrace/schema/log_format.hpp"

namespace tailrace::codegen {
namespace {

constexpr std::size_t max_compiler_message_bytes = 4000;

std::optional<std::string> setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional(value) : std::nullopt;
}

/// An installed program lies beside its environment's compiler.
std::vector<std::string> compile_command() {
  std::error_code ignored;
  const io::Path beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "g++";
  const std::string otherwise =
      std::filesystem::exists(beside, ignored) ? beside.string() : TAILRACE_BUILD_CXX;
  // Without contraction, a setter gives the same number on every machine.
  return {setting("TAILRACE_CXX").value_or(otherwise),
          "-std=c++17",
          "-O2",
          "-ffp-contract=off",
          "-fPIC",
          "-shared",
          "-fvisibility=hidden"};
}

std::string cache_name(const std::vector<std::string>& command,
                       const std::vector<GeneratedFile>& files) {
  std::string inputs;
  for (const std::string& word : command) {
    inputs += word + "\n";
  }
  for (const std::string_view line : binlog::split(files[0].text, '\n')) {
    inputs.append(line.substr(0, line.find("//"))).append("\n");
  }
  for (std::size_t i = 1; i < files.size(); ++i) {
    inputs += files[i].text;
  }
  return fmt::format("{:016x}{:016x}.so", io::checksum(inputs, 0), io::checksum(inputs, 1));
}

class ScratchFolder {
public:
  ScratchFolder()
      : path_(io::Path(setting("TMPDIR").value_or("/tmp")) /
              ("tailrace-listener-" + binlog::LogId::random().text())) {
    io::checked(::mkdir(path_.c_str(), S_IRWXU), "create", path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const io::Path& path() const { return path_; }

private:
  io::Path path_;
};

/// The bytes of the shared object that the first file makes.
std::string compile(std::vector<std::string> command, const std::vector<GeneratedFile>& files,
                    const std::string& table) {
  const ScratchFolder scratch;
  write_files(scratch.path(), files);
  const io::Path output = scratch.path() / "listener.so";
  command.insert(command.end(),
                 {"-I", scratch.path(), scratch.path() / files[0].path, "-o", output});
  std::string message;
  reproc::options options;
  options.redirect.err.type = reproc::redirect::pipe;
  reproc::sink::string sink(message);
  const auto [status, failure] = reproc::run(command, options, sink, sink);
  auto bytes = io::read_file(io::real_file_system(), output, UINT32_MAX);
  if (failure || status != 0 || !bytes) {
    throw Error("cannot compile the listener with " + command[0] + ": " +
                    (failure ? failure.message()
                             : fmt::format("it ended with status {}\n{}", status,
                                           message.substr(0, max_compiler_message_bytes))),
                table, "set TAILRACE_CXX to a C++17 compiler that uses libstdc++");
  }
  return std::move(*bytes);
}

/// A cached file ends with a checksum, which the loader ignores. It is tied to the file's name.
std::string trailer(std::string_view bytes, const io::Path& path) {
  return fmt::format("{:016x}", io::checksum(bytes, io::checksum(path.filename().string())));
}

bool is_sound(const io::Path& path) {
  constexpr std::size_t trailer_bytes = 16;
  const std::string bytes = io::read_file(io::real_file_system(), path, UINT32_MAX).value_or("");
  const std::string_view body(bytes.data(), bytes.size() - std::min(bytes.size(), trailer_bytes));
  return bytes.ends_with(trailer(body, path));
}

const listeners::FrameListener* open_library(const io::Path& path) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  return static_cast<const listeners::FrameListener*>(
      library == nullptr ? nullptr : ::dlsym(library, listener_symbol));
}

} // namespace

std::span<const listeners::FrameListener> load_listeners(const io::Root& root,
                                                         const schema::Table& table) {
  std::vector<GeneratedFile> files = {{"listener.cpp", listener_source(table)}};
  files.append_range(runtime_for(files));
  const auto command = compile_command();
  const io::Path path =
      io::Path(setting("TAILRACE_LISTENER_CACHE").value_or(root.path() / "listeners")) /
      cache_name(command, files);

  const listeners::FrameListener* functions = is_sound(path) ? open_library(path) : nullptr;
  if (functions == nullptr) {
    const std::string bytes = compile(command, files, table.name.text());
    replace_shared_file(path, bytes + trailer(bytes, path));
    functions = open_library(path);
  }
  if (functions == nullptr) {
    throw Error(std::string("cannot load the listener: ") + ::dlerror(), table.name.text(),
                "set TAILRACE_LISTENER_CACHE to a folder whose files may be run, and TAILRACE_CXX "
                "to a compiler no newer than Tailrace's own");
  }
  return {functions, schema::log_formats(table).size()};
}

} // namespace tailrace::codegen
