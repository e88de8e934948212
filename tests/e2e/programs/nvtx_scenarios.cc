#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "tests/e2e/programs/scenario.h"

using scenario::Ranges;

namespace {

nvtxEventAttributes_t Message(const char* text) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = text;
  return attributes;
}

void MarkPayloads() {
  const auto mark = [](const char* name, nvtxPayloadType_t type, auto set) {
    nvtxEventAttributes_t attributes = Message(name);
    attributes.payloadType = type;
    attributes.payload.ullValue = ~0ULL;
    set(attributes.payload);
    nvtxMarkEx(&attributes);
  };
  mark("uint64", NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, [](auto& p) { p.ullValue = ~0ULL; });
  mark("int64", NVTX_PAYLOAD_TYPE_INT64, [](auto& p) { p.llValue = -5'000'000'000; });
  mark("double", NVTX_PAYLOAD_TYPE_DOUBLE, [](auto& p) { p.dValue = 2.5; });
  mark("uint32", NVTX_PAYLOAD_TYPE_UNSIGNED_INT32, [](auto& p) { p.uiValue = 0; });
  mark("int32", NVTX_PAYLOAD_TYPE_INT32, [](auto& p) { p.iValue = -7; });
  mark("float", NVTX_PAYLOAD_TYPE_FLOAT, [](auto& p) { p.fValue = 0.25F; });
}

}  // namespace

// Prints the long range's length by the program's own clock: from just inside it, and just outside.
SCENARIO(FourThreads) {
  using Clock = std::chrono::steady_clock;
  scenario::InThreads(4, [](int /*index*/) {
    for (int step = 0; step < 10'000; ++step) {
      nvtxRangePushA("outer");
      Ranges("inner", 2);
      nvtxRangePop();
    }
  });
  const Clock::time_point before = Clock::now();
  nvtxRangePushA("half a second");
  const Clock::time_point start = Clock::now();
  scenario::SleepMs(500);
  const Clock::time_point end = Clock::now();
  nvtxRangePop();
  scenario::Say(std::to_string((end - start).count()) + " " +
                std::to_string((Clock::now() - before).count()));
}

SCENARIO(EveryNvtxForm) {
  nvtxNameOsThreadA(gettid(), "main thread");
  EXPECT(nvtxRangePushW(L"wide é€😀") == 0);
  EXPECT(nvtxRangePushA("nested") == 1);
  EXPECT(nvtxRangePop() == 1);

  // A domain has its own stack, so this range can outlive the one it began in.
  nvtxDomainHandle_t domain = nvtxDomainCreateA("io");
  nvtxDomainNameCategoryW(domain, 3, L"disk");
  nvtxEventAttributes_t registered = Message(nullptr);
  registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  registered.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  registered.category = 3;
  registered.colorType = NVTX_COLOR_ARGB;
  registered.color = 0xFF00FF00;
  EXPECT(nvtxDomainRangePushEx(domain, &registered) == 0);
  EXPECT(nvtxRangePop() == 0);
  scenario::SleepMs(20);
  EXPECT(nvtxDomainRangePop(domain) == 0);
  EXPECT(nvtxRangePop() < 0);

  const nvtxRangeId_t crossing = nvtxRangeStartA("crossing");
  std::thread([&] {
    nvtxNameOsThreadW(gettid(), L"helper");
    nvtxRangeEnd(crossing);
  }).join();
  nvtxRangeId_t returning = 0;
  std::thread([&] { returning = nvtxRangeStartW(L"returning"); }).join();
  nvtxRangeEnd(returning);

  MarkPayloads();
  nvtxMarkA(nullptr);
  nvtxMarkEx(nullptr);
  nvtxRangeEnd(987654321);
  nvtxRangePushA("never closed");
}

SCENARIO(NamedRanges) {
  for (const std::string& name : arguments) Ranges(name.c_str());
}

SCENARIO(RangesAtExit) {
  std::atexit([] {
    Ranges("in exit handler");
    nvtxRangePop();
  });
  nvtxRangePushA("whole program");
  scenario::LaunchAndSync("kernel");
}

SCENARIO(DeepNesting) {
  for (int i = 0; i < 3000; ++i) nvtxRangePushA("deep");
  for (int i = 0; i < 3000; ++i) nvtxRangePop();
  Ranges("afterwards");
}

SCENARIO(MainThreadExits) {
  Ranges("in main");
  std::thread([] {
    scenario::SleepMs(100);
    Ranges("after main");
  }).detach();

  pthread_exit(nullptr);
}
