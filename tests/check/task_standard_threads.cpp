// The same with the threads of C++.
#include <condition_variable>
#include <future>

static int lone[4], shared[4];

static void bump() {
#pragma omp target
  shared[0]++;
}

int main() {
  std::thread writer([] {
#pragma omp target
    lone[0] = 1;
  });
#ifdef FIXED
  writer.join();
#endif
#pragma omp target
  lone[0] += 2; // error: task-race lone
#ifndef FIXED
  writer.join();
#endif

  std::mutex mutex;
  std::condition_variable changed;
  std::once_flag once;
  std::promise<void> promise;
  auto future = promise.get_future();
  bool is_ready = false;
  bump();
  auto other = std::async(std::launch::async, [&] {
    std::call_once(once, bump);
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return is_ready; });
    bump();
    promise.set_value();
  });
  std::call_once(once, bump);
  bump();
  {
    std::lock_guard lock(mutex);
    is_ready = true;
  }
  changed.notify_one();
  future.wait();
  bump();
  other.get();

  // The library sets this value, in its own code.
  std::promise<int> last;
  auto end = last.get_future();
  std::thread([&] {
    last.set_value_at_thread_exit(1);
    bump();
  }).detach();
  end.get();
  bump();
  return shared[0] != 7;
}
