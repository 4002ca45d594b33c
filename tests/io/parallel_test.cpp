#include "tailrace/io/parallel.hpp"

#include <catch2/catch_test_macros.hpp>
#include <sched.h>

#include <future>

TEST_CASE("cores that the process may not run on are not counted") {
  auto counted = std::async(std::launch::async, [] {
    cpu_set_t one{};
    CPU_SET(::sched_getcpu(), &one);
    return ::sched_setaffinity(0, sizeof one, &one) == 0 ? tailrace::io::usable_cores() : 0;
  });
  CHECK(counted.get() == 1);
}
