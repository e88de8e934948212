// Whether a recording is whole, and what a reader must be told before trusting its figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/trace/recording.h"

namespace prof {

// One sentence for each way in which data is missing. None means complete.
std::vector<std::string> Problems(const Process& process);
std::vector<std::string> Problems(const Recording& recording);

// What the trace leaves out on purpose.
std::vector<std::string> Limits(const Process& process);

// Why launches that were asked for have no counters.
std::vector<std::string> CounterGaps(const Recording& recording);

// Problems(), Limits() and the other things that every report opens with.
std::vector<std::string> Warnings(const Recording& recording);

bool IsSimulated(const v1::Device& device);
bool IsSimulated(const Recording& recording);

// "train (pid 12)".
std::string NameOf(const Process& process);

}  // namespace prof
