#include "tools/import/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"

namespace prof {

absl::StatusOr<MappedFile> MappedFile::Open(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return absl::NotFoundError(std::strerror(errno));
  const absl::Cleanup closer = [fd] { close(fd); };
  struct stat status {};
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
    return absl::InvalidArgumentError("not a regular file; save the trace to one first");
  }
  MappedFile file;
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return file;
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (data == MAP_FAILED) return absl::InternalError(std::strerror(errno));
  file.data_.reset(static_cast<char*>(data), [size](char* mapped) { munmap(mapped, size); });
  file.size_ = size;
  return file;
}

void MappedFile::ReleasePages() const {
  madvise(const_cast<char*>(data_.get()), size_, MADV_DONTNEED);
}

}  // namespace prof
