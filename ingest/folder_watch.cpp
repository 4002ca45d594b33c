#include "tailrace/ingest/folder_watch.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "tailrace/io/bytes.hpp"
#include "tailrace/io/posix_file_system.hpp"

namespace tailrace::ingest {

FolderWatch::FolderWatch()
    : inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      interrupts_(io::checked(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "create an event", "")) {}

FolderWatch::~FolderWatch() {
  ::close(interrupts_);
  if (inotify_ != -1) {
    ::close(inotify_);
  }
}

FolderWatch::Added FolderWatch::watch(const io::Path& folder) {
  constexpr std::uint32_t events = IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR;
  const std::scoped_lock lock(mutex_);
  const int id = ::inotify_add_watch(inotify_, folder.c_str(), events);
  if (id == -1) {
    return errno == ENOENT ? Added::before : Added::refused;
  }
  return folders_.insert_or_assign(id, folder).second ? Added::now : Added::before;
}

FolderWatch::Hints FolderWatch::wait(std::chrono::milliseconds timeout) {
  std::array<pollfd, 2> sources{{{inotify_, POLLIN, 0}, {interrupts_, POLLIN, 0}}};
  ::poll(sources.data(), sources.size(),
         static_cast<int>(std::max<std::int64_t>(timeout.count(), 0)));
  if (eventfd_t count = 0; sources[1].revents != 0) {
    ::eventfd_read(interrupts_, &count);
  }
  Hints hints;
  std::array<char, 64 << 10> bytes;
  const ssize_t size = sources[0].revents != 0 ? ::read(inotify_, bytes.data(), bytes.size()) : 0;
  const std::scoped_lock lock(mutex_);
  for (const char* next = bytes.data(); next - bytes.data() < size;) {
    const auto id = io::load<int>(next + offsetof(inotify_event, wd));
    const auto mask = io::load<std::uint32_t>(next + offsetof(inotify_event, mask));
    const auto name_bytes = io::load<std::uint32_t>(next + offsetof(inotify_event, len));
    const char* name = next + sizeof(inotify_event);
    next = name + name_bytes;
    hints.some_were_lost = hints.some_were_lost || (mask & IN_Q_OVERFLOW) != 0;
    if ((mask & IN_IGNORED) != 0) {
      folders_.erase(id);
    } else if (const auto folder = folders_.find(id); folder != folders_.end() && name_bytes > 0) {
      hints.changes.push_back({folder->second / name, mask == IN_MODIFY});
    }
  }
  return hints;
}

void FolderWatch::interrupt() const { ::eventfd_write(interrupts_, 1); }

} // namespace tailrace::ingest
