#include "tailrace/daemon/flight/job.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

namespace tailrace::flight {

void yield_to_ingestion() {
  // Linux keeps this for each thread. At this level ten queries weigh as much as one other thread.
  constexpr int niceness = 10;
  ::setpriority(PRIO_PROCESS, 0, std::max(niceness, ::getpriority(PRIO_PROCESS, 0)));
}

void Gate::Leave::operator()(Gate* gate) const {
  const std::scoped_lock lock(gate->mutex_);
  --gate->inside_;
  gate->has_room_.notify_one();
}

void Gate::set_limit(std::size_t limit) {
  const std::scoped_lock lock(mutex_);
  limit_ = limit;
  has_room_.notify_all();
}

std::size_t Gate::inside() const {
  const std::scoped_lock lock(mutex_);
  return inside_;
}

Gate::Pass Gate::try_enter(std::chrono::milliseconds longest) {
  std::unique_lock lock(mutex_);
  if (!has_room_.wait_for(lock, longest, [this] { return inside_ < limit_; })) {
    return nullptr;
  }
  ++inside_;
  return Pass(this);
}

Gate::Pass Gate::enter(const std::function<void()>& check) {
  while (true) {
    check();
    if (Pass pass = try_enter(patience_step)) {
      return pass;
    }
  }
}

Job::Job(Call call, Gate& turns, std::chrono::milliseconds timeout, query::Session session,
         Step step)
    : call_(std::move(call)), turns_(&turns), timeout_(timeout),
      deadline_(std::chrono::steady_clock::now() + timeout), session_(std::move(session)),
      step_(std::move(step)), thread_([this] { work(); }) {}

Job::~Job() { cancel({CallError::Kind::cancelled, "the call has ended"}); }

void Job::cancel(const CallError& cause) {
  const std::scoped_lock lock(mutex_);
  if (!stop_) {
    stop_ = cause;
  }
  changed_.notify_all();
}

bool Job::must_stop() {
  if (!stop_ && std::chrono::steady_clock::now() >= deadline_) {
    stop_.emplace(CallError::Kind::timed_out,
                  fmt::format("the query has taken longer than {} s, reading its rows included",
                              std::chrono::duration<double>(timeout_).count()),
                  "narrow it, or raise `query_timeout` in [flight]");
  }
  return stop_.has_value();
}

ArrowBatch Job::advance() {
  const auto is_over = [this] {
    if (!stop_ && call_.is_cancelled()) {
      stop_.emplace(CallError::Kind::cancelled, "the client has cancelled the query");
    }
    return must_stop();
  };
  const Gate::Pass turn = turns_->enter([&] {
    const std::scoped_lock lock(mutex_);
    if (is_over()) {
      throw CallError(*stop_);
    }
  });
  std::unique_lock lock(mutex_);
  is_stepping_ = !stop_;
  changed_.notify_all();
  while (is_stepping_) {
    // More than once, since a statement that is just starting forgets an interrupt.
    if (is_over()) {
      session_->interrupt();
    }
    changed_.wait_for(lock, patience_step);
  }
  if (stop_ && (failure_ || !has_result_)) {
    throw CallError(*stop_);
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  has_result_ = false;
  return std::exchange(batch_, nullptr);
}

void Job::work() {
  yield_to_ingestion();
  std::unique_lock lock(mutex_);
  while (is_stepping_ || !must_stop()) {
    if (!is_stepping_) {
      changed_.wait_until(lock, deadline_);
      continue;
    }
    lock.unlock();
    ArrowBatch batch;
    std::exception_ptr failure;
    try {
      batch = step_(*session_);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    batch_ = std::move(batch);
    failure_ = failure;
    has_result_ = true;
    is_stepping_ = false;
    changed_.notify_all();
  }
  const auto session = std::exchange(session_, std::nullopt);
  const Step step = std::exchange(step_, nullptr);
  lock.unlock();
}

} // namespace tailrace::flight
