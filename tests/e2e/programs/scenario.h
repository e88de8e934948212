// The test programs hold many small scenarios each, and run the one that their first argument
// names.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace scenario {

using Arguments = std::vector<std::string>;
bool Register(const char* name, void (*body)(const Arguments&));

// Aborts with a message unless `holds`.
void Expect(bool holds, const char* what);

// Starts the simulated driver, and launches `count` kernels of this name on the null stream.
void Launch(const char* kernel, int count = 1, unsigned blocks = 1);
void LaunchAndSync(const char* kernel, int count = 1);

// `count` NVTX ranges.
void Ranges(const char* name, int64_t count = 1);

// Runs `body(index)` on that many threads at once.
void InThreads(int count, const std::function<void(int)>& body);

void SleepMs(int ms);

// Prints a line at once.
void Say(const std::string& line);

// Prints "ready", and returns when stdin closes.
void Linger();

}  // namespace scenario

#define SCENARIO(name)                                                   \
  static void name(const scenario::Arguments& arguments);                \
  static const bool kRegistered##name = scenario::Register(#name, name); \
  static void name([[maybe_unused]] const scenario::Arguments& arguments)

#define EXPECT(condition) scenario::Expect((condition), #condition)
