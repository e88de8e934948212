#pragma once

#include <string>

#include "tests/sim/counters.h"

namespace simgpu::counters {

// 'm' for a memory-bound kernel, 'c' for a compute-bound one, and 'l' for the rest, by its name.
char NatureOf(const std::string& symbol);

// Believable for its nature. Two values tell tests which launch they belong to:
// sm__inst_executed.sum is its number of threads, and lts__t_bytes.sum its device.
double MadeUpValue(const Sample& sample, const std::string& metric);

}  // namespace simgpu::counters
