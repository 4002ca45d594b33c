// A short-lived process that writes its own event log, as every process of a platform might.

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

#include "Ops.ProcessEventLog.logger.hpp"

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: example-worker SOURCE PROCESS_INFO_ID USER\n", stderr);
    return 2;
  }
  const std::string_view process = "worker";
  const std::string_view id = argv[2];
  const std::string_view user = argv[3];
  try {
    tailrace::LoggerOptions options;
    options.source = argv[1];
    ops::ProcessEventLogger logger(options);
    const auto log = [&](std::string_view level, const std::string& entry) {
      logger.log(std::chrono::system_clock::now(), process, id, user, user, level, entry);
    };

    log("INFO", "started");
    for (int job = 1; job <= 5000; ++job) {
      if (job % 2000 == 0) {
        log("WARN", "job " + std::to_string(job) + " was tried twice");
      }
      log("INFO", "job " + std::to_string(job) + " done");
    }
    log("INFO", "stopping");
    logger.sync(); // from here on, the rows survive a power loss
  } catch (const tailrace::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
