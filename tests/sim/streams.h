// Streams, events and graphs. No thread runs the work: submitting it only fixes its start and end,
// and waiting sleeps until then. Thread-safe. Functions that return int return a CUresult.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "tests/sim/work.h"

namespace simgpu {

int CreateStream(CUstream* stream, unsigned flags);
uint32_t StreamId(CUstream stream);

// Adds to the stream, or to its graph while it is being captured. Blocks while its queue is full.
int Submit(CUstream stream, const Work& work);

int Launch(CUfunction function, dim3 grid, dim3 block, unsigned shared_bytes, CUstream stream);
// `apply`, if set, moves the bytes in place of a plain copy.
int Copy(void* to, const void* from, size_t bytes, CUstream stream, bool async,
         std::function<void()> apply = nullptr);
int CopyRows(const CUDA_MEMCPY2D& rows, CUstream stream, bool async);
int Fill(void* to, uint32_t value, size_t element_bytes, size_t count, CUstream stream, bool async);
int Prefetch(const void* address, bool to_device, CUstream stream);

// With `wait` false they only ask. Both leave a synchronisation record.
int SyncStream(CUstream stream, bool wait);
int SyncEvent(CUevent event, bool wait);
int SyncDevice();

// What freeing memory or destroying a context does first; it leaves no record.
void WaitForDevice();

int CreateEvent(CUevent* event);
int RecordEvent(CUevent event, CUstream stream);
int WaitForEvent(CUstream stream, CUevent event);
int ElapsedMs(float* ms, CUevent start, CUevent end);

int BeginCapture(CUstream stream);
int EndCapture(CUstream stream, CUgraph* graph);
bool IsCapturing(CUstream stream);
int CreateGraph(CUgraph* graph);
// A graph's nodes run in the order added.
int AddNode(CUgraphNode* node, CUgraph graph, Work work);
int Instantiate(CUgraphExec* executable, CUgraph graph);
int LaunchGraph(CUgraphExec executable, CUstream stream);

}  // namespace simgpu
