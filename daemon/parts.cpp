#include "tailrace/daemon/part.hpp"

namespace tailrace::daemon {

std::vector<PartKind> part_kinds() { return {}; }

} // namespace tailrace::daemon
