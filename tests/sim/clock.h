#pragma once

#include <cstdint>

namespace simgpu {

// The simulation's time: CLOCK_MONOTONIC.
int64_t Now();
void SleepUntil(int64_t time_ns);

// The same moment as CUPTI reports it, on the wall clock.
uint64_t CuptiTime(int64_t time_ns);

// As if someone set the wall clock.
void StepWallClock(int64_t by_ns);

}  // namespace simgpu
