// Names, clocks, devices and contexts of the processes that have events.
#include "tools/import/nsys/export_file.h"

namespace prof::nsys {
namespace {

using v1::Device;

Device DeviceOf(const DatabaseRow& row) {
  Device device;
  if (const auto name = row.Text("name")) device.set_name(*name);
  CopyColumn(row, "computeMajor", device, &Device::set_compute_major);
  CopyColumn(row, "computeMinor", device, &Device::set_compute_minor);
  CopyColumn(row, "smCount", device, &Device::set_sm_count);
  CopyColumn(row, "clockRate", device, &Device::set_clock_hz);
  CopyColumn(row, "totalMemory", device, &Device::set_memory_bytes);
  CopyColumn(row, "memoryBandwidth", device, &Device::set_memory_bytes_per_second);
  CopyColumn(row, "l2CacheSize", device, &Device::set_l2_bytes);
  CopyColumn(row, "constantMemory", device, &Device::set_constant_bytes);
  CopyColumn(row, "asyncEngines", device, &Device::set_copy_engines);
  CopyColumn(row, "threadsPerWarp", device, &Device::set_threads_per_warp);
  CopyColumn(row, "maxIPC", device, &Device::set_max_ipc);
  CopyColumn(row, "maxWarpsPerSm", device, &Device::set_max_warps_per_sm);
  CopyColumn(row, "maxBlocksPerSm", device, &Device::set_max_blocks_per_sm);
  CopyColumn(row, "maxRegistersPerSm", device, &Device::set_max_registers_per_sm);
  CopyColumn(row, "maxShmemPerSm", device, &Device::set_max_shared_bytes_per_sm);
  CopyColumn(row, "maxThreadsPerBlock", device, &Device::set_max_threads_per_block);
  CopyColumn(row, "maxRegistersPerBlock", device, &Device::set_max_registers_per_block);
  CopyColumn(row, "maxShmemPerBlock", device, &Device::set_max_shared_bytes_per_block);
  CopyColumn(row, "maxBlockDimX", device, &Device::set_max_block_x);
  CopyColumn(row, "maxBlockDimY", device, &Device::set_max_block_y);
  CopyColumn(row, "maxBlockDimZ", device, &Device::set_max_block_z);
  CopyColumn(row, "maxGridDimX", device, &Device::set_max_grid_x);
  CopyColumn(row, "maxGridDimY", device, &Device::set_max_grid_y);
  CopyColumn(row, "maxGridDimZ", device, &Device::set_max_grid_z);
  return device;
}

void ForRowsOfProcess(ExportFile& file, const char* table, const char* pid_column,
                      const std::function<void(const DatabaseRow&, Process&)>& visit) {
  file.database().ForEachRow(table, [&](const DatabaseRow& row) {
    file.ForEachProcess([&](int64_t key, Process& process) {
      const bool matches = pid_column == nullptr || row.Integer("globalPid")
                               ? ProcessKeyOf(GlobalIdOf(row)) == key
                               : row.Integer(pid_column) == process.identity.pid();
      if (matches) visit(row, process);
    });
  });
}

// Events name a device by the process's CUDA index, which CUDA_VISIBLE_DEVICES renumbers.
void ReadDevices(ExportFile& file) {
  std::map<int64_t, Device> gpus;
  file.database().ForEachRow("TARGET_INFO_GPU", [&](const DatabaseRow& row) {
    const int64_t id = row.Integer("id").value_or(0);
    Device& gpu = gpus[id] = DeviceOf(row);
    gpu.set_id(row.Integer("cuDevice").value_or(id));
  });
  ForRowsOfProcess(file, "TARGET_INFO_CUDA_DEVICE", "pid",
                   [&](const DatabaseRow& row, Process& process) {
                     const auto gpu = gpus.find(row.Integer("gpuId").value_or(-1));
                     const auto index = row.Integer("cudaId");
                     if (gpu == gpus.end() || !index) return;
                     (process.devices[*index] = gpu->second).set_id(*index);
                   });
  file.ForEachProcess([&](int64_t /*key*/, Process& process) {
    if (!process.devices.empty()) return;
    for (const auto& [id, gpu] : gpus) process.devices.emplace(gpu.id(), gpu);
  });
}

void ReadContexts(ExportFile& file, const char* table, const char* null_stream_column) {
  ForRowsOfProcess(file, table, "processId", [&](const DatabaseRow& row, Process& process) {
    v1::Context context;
    CopyColumn(row, "contextId", context, &v1::Context::set_id);
    CopyColumn(row, "deviceId", context, &v1::Context::set_device);
    CopyColumn(row, null_stream_column, context, &v1::Context::set_null_stream);
    if (context.has_id()) process.contexts[context.id()] = context;
  });
}

}  // namespace

void Describe(ExportFile& file) {
  ForRowsOfProcess(file, "PROCESSES", nullptr, [](const DatabaseRow& row, Process& process) {
    if (const auto name = row.Text("name")) process.identity.set_program(*name);
  });
  // A name given through NVTX is already there, and stays.
  ForRowsOfProcess(file, "ThreadNames", nullptr, [&](const DatabaseRow& row, Process& process) {
    if (const auto name = file.String(row, "nameId")) {
      process.thread_names.emplace(ThreadOf(GlobalIdOf(row)), *name);
    }
  });
  file.database().ForEachRow("TARGET_INFO_SESSION_START_TIME", [&](const DatabaseRow& row) {
    const std::optional<int64_t> unix_ns = row.Integer("utcEpochNs");
    if (!unix_ns) return;
    file.ForEachProcess([&](int64_t /*key*/, Process& process) {
      process.identity.set_start_unix_ns(*unix_ns);
      process.clock_pair.emplace().set_unix_ns(*unix_ns);
      process.clock_pair->set_trace_ns(0);
    });
  });
  ReadDevices(file);
  ReadContexts(file, "TARGET_INFO_CUDA_NULL_STREAM", "streamId");
  ReadContexts(file, "TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId");
}

}  // namespace prof::nsys
