#include "tailrace/daemon/flight/flight_part.hpp"
#include "tailrace/daemon/http/http_part.hpp"
#include "tailrace/daemon/part.hpp"
#include "tailrace/daemon/schedule_part.hpp"
#include "tailrace/daemon/ship/receiver.hpp"

namespace tailrace::daemon {

std::vector<PartKind> part_kinds() {
  return {
      PartKind{"http", start_http},
      PartKind{"flight", flight::start_flight},
      PartKind{"ship", ship::start_receiver},
      // Last, so that a daemon that cannot start has not begun to merge.
      PartKind{"history", start_schedule},
  };
}

} // namespace tailrace::daemon
