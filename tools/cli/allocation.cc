// How prof gets its memory. Page faults would otherwise be half the time of a large analysis.
#include <malloc.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

__attribute__((constructor)) void KeepFreedMemory() {
  // Each batch then takes the place of the one before.
  mallopt(M_MMAP_THRESHOLD, 4 * kHugePageBytes);
  mallopt(M_TRIM_THRESHOLD, 32 * kHugePageBytes);
  // Each arena keeps what its threads have freed.
  mallopt(M_ARENA_MAX, 4);
}

}  // namespace

void* operator new(size_t bytes) {
  auto* memory = static_cast<char*>(std::malloc(bytes));
  if (memory == nullptr) throw std::bad_alloc();
  if (bytes >= 2 * kHugePageBytes) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % kHugePageBytes;
    madvise(memory + skipped, (bytes - skipped) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }

void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
