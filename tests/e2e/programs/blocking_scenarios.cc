// Programs that block in libc.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <thread>

#include "tests/e2e/programs/scenario.h"

namespace {

void ReadsLate() {
  std::array<int, 2> ends{};
  EXPECT(pipe(ends.data()) == 0);
  std::thread writer([&] {
    usleep(100'000);
    EXPECT(write(ends[1], "x", 1) == 1);
  });
  char byte = 0;
  errno = EDOM;
  EXPECT(read(ends[0], &byte, 1) == 1 && byte == 'x' && errno == EDOM);
  writer.join();
}

}  // namespace

SCENARIO(WaitsForInput) {
  for (int step = 0; step < 4; ++step) {
    scenario::LaunchAndSync("kernel", 5);
    ReadsLate();
  }
}

SCENARIO(BlocksInEveryWay) {
  scenario::LaunchAndSync("kernel");
  EXPECT(open("/no/such/file", O_RDONLY) == -1 && errno == ENOENT);
  struct stat status {};
  umask(0);
  EXPECT(fstat(open("made", O_CREAT | O_WRONLY, 0640), &status) == 0 &&
         (status.st_mode & 0777) == 0640);

  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<bool> holding = false;
  bool done = false;
  std::thread holder([&] {
    std::unique_lock lock(mutex);
    holding = true;
    usleep(200'000);
    changed.wait(lock, [&] { return done; });
  });
  while (!holding) std::this_thread::yield();
  std::unique_lock lock(mutex);
  done = true;
  changed.notify_one();
  lock.unlock();
  holder.join();

  static std::atomic<bool> cleaned_up = false;
  const auto sleeper = [](void*) -> void* {
    const std::shared_ptr<void> cleaner(nullptr, [](void*) { cleaned_up = true; });
    sleep(600);
    return nullptr;
  };
  pthread_t thread{};
  void* result = nullptr;
  EXPECT(pthread_create(&thread, nullptr, sleeper, nullptr) == 0 && pthread_cancel(thread) == 0);
  EXPECT(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && cleaned_up);
}

// The handler's calls interrupt malloc(), and our own work.
SCENARIO(BlocksInASignalHandler) {
  scenario::LaunchAndSync("kernel");
  static std::atomic<int> signals = 0;
  std::signal(SIGALRM, [](int) { signals += static_cast<int>(write(-1, "", 0)) * -1; });
  const itimerval often{{0, 100}, {0, 100}};
  setitimer(ITIMER_REAL, &often, nullptr);
  while (signals < 3000) {
    std::vector<std::string>(100, std::string(2000, 'x'))
        .swap(*std::make_unique<std::vector<std::string>>());
    close(-1);
  }
  std::signal(SIGALRM, SIG_IGN);
}

SCENARIO(NeverBlocks) {
  scenario::Ranges("range", 1000);
  scenario::Launch("kernel", 100);
}

SCENARIO(LocksABrokenMutex) {
  scenario::LaunchAndSync("kernel");
  pthread_mutexattr_t attributes{};
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_t mutex{};
  pthread_mutex_init(&mutex, &attributes);
  std::thread([&] { pthread_mutex_lock(&mutex); }).join();
  EXPECT(pthread_mutex_lock(&mutex) == EOWNERDEAD);
  pthread_mutex_unlock(&mutex);
  for (int i = 0; i < 2; ++i) EXPECT(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
}

// Each library is opened by a relative path, called from another folder, and closed.
SCENARIO(CallsPlugins) {
  scenario::LaunchAndSync("kernel");
  const std::filesystem::path home = std::filesystem::current_path();
  for (const std::string& path : arguments) {
    void* plugin = dlopen(path.c_str(), RTLD_NOW);
    if (plugin == nullptr) std::abort();
    EXPECT(chdir("/") == 0);
    reinterpret_cast<void (*)(CUresult(*)())>(dlsym(plugin, "Call"))(cuCtxSynchronize);
    EXPECT(dlclose(plugin) == 0 && chdir(home.c_str()) == 0);
  }
}
