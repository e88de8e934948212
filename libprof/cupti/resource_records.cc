#include "libprof/cupti/resource_records.h"

#include "libprof/record/fields.h"
#include "proto/trace_wire.h"

namespace prof {

std::string EncodeDevice(const CUpti_ActivityDevice4& device, const char* name) {
  using Field = wire::Device;
  std::string message;
  Fields(message)
      .Number(Field::kId, device.id)
      .BytesIfAny(Field::kName, name == nullptr ? "" : name)
      .Bytes(Field::kUuid, {device.uuid.bytes, sizeof(device.uuid.bytes)})
      .Number(Field::kComputeMajor, device.computeCapabilityMajor)
      .Number(Field::kComputeMinor, device.computeCapabilityMinor)
      .Number(Field::kSmCount, device.numMultiprocessors)
      .Number(Field::kClockHz, uint64_t{device.coreClockRate} * 1000)
      .Number(Field::kMemoryBytes, device.globalMemorySize)
      .Number(Field::kMemoryBytesPerSecond, device.globalMemoryBandwidth * 1000)
      .Number(Field::kL2Bytes, device.l2CacheSize)
      .Number(Field::kConstantBytes, device.constantMemorySize)
      .Number(Field::kCopyEngines, device.numMemcpyEngines)
      .Number(Field::kThreadsPerWarp, device.numThreadsPerWarp)
      .Number(Field::kMaxWarpsPerSm, device.maxWarpsPerMultiprocessor)
      .Number(Field::kMaxBlocksPerSm, device.maxBlocksPerMultiprocessor)
      .Number(Field::kMaxRegistersPerSm, device.maxRegistersPerMultiprocessor)
      .Number(Field::kMaxSharedBytesPerSm, device.maxSharedMemoryPerMultiprocessor)
      .Number(Field::kMaxThreadsPerBlock, device.maxThreadsPerBlock)
      .Number(Field::kMaxRegistersPerBlock, device.maxRegistersPerBlock)
      .Number(Field::kMaxSharedBytesPerBlock, device.maxSharedMemoryPerBlock)
      .Number(Field::kMaxBlockX, device.maxBlockDimX)
      .Number(Field::kMaxBlockY, device.maxBlockDimY)
      .Number(Field::kMaxBlockZ, device.maxBlockDimZ)
      .Number(Field::kMaxGridX, device.maxGridDimX)
      .Number(Field::kMaxGridY, device.maxGridDimY)
      .Number(Field::kMaxGridZ, device.maxGridDimZ)
      .Number(Field::kMig, device.isMigEnabled != 0);
  // An H100 gives -1.
  if (device.maxIPC != UINT32_MAX) Fields(message).Number(Field::kMaxIpc, device.maxIPC);
  return message;
}

std::string EncodeContext(const CUpti_ActivityContext& context) {
  std::string message;
  Fields(message)
      .Number(wire::Context::kId, context.contextId)
      .Number(wire::Context::kDevice, context.deviceId)
      .Number(wire::Context::kNullStream, context.nullStreamId);
  return message;
}

}  // namespace prof
