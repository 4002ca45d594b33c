#include "tailrace/cli/commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace tailrace::cli;
  return run_program("tailrace", "Typed event logs to live SQL and Parquet, exactly once.", argc,
                     argv, []([[maybe_unused]] Command program) {});
}
