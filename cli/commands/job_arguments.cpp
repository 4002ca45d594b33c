#include "tailrace/cli/commands/job_arguments.hpp"

#include "tailrace/cli/commands/progress_bar.hpp"
#include "tailrace/daemon/config.hpp"
#include "tailrace/io/quantities.hpp"

namespace tailrace::cli {

void JobArguments::declare(Command command) {
  command
      .argument("--memory", &memory,
                "The most that work on history may hold (default: as in [history], or 1GiB)")
      .value_name("SIZE");
  command
      .argument(
          "--threads", &threads,
          "The most that work on history may use (default: as in [history], or one for each core)")
      .value_name("N");
}

merge::JobOptions JobArguments::options(const io::Root& root) const {
  const daemon::MaintenanceSettings settings = daemon::read_config(root).history;
  merge::JobOptions options{settings.memory_bytes, threads.value_or(settings.threads)};
  if (memory) {
    options.memory_bytes = io::parse_size_bytes(*memory).value_or(0);
    if (options.memory_bytes < merge::min_memory_bytes) {
      throw UsageError("expected a size of at least 32MiB, such as 4GiB, found " + *memory,
                       "--memory");
    }
  }
  options.on_result = [](const std::string& line) {
    clear_progress();
    fmt::print("{}\n", line);
    std::fflush(stdout);
  };
  if (can_show_progress()) {
    options.on_progress = [](const binlog::Partition& partition, double share) {
      show_progress(share, partition.empty() ? "the table" : binlog::partition_text(partition));
    };
  }
  return options;
}

} // namespace tailrace::cli
