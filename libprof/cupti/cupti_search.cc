#include "libprof/cupti/cupti_search.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "libprof/base/environment.h"
#include "libprof/base/platform.h"

namespace prof {
namespace {

constexpr std::array<uint32_t, 2> kMajors = {13, 12};

std::string Soname(const char* library, uint32_t major) {
  return std::string(library) + ".so." + std::to_string(major);
}

std::string FolderOfHandle(void* handle) {
  link_map* map = nullptr;
  return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? FolderOf(ObjectPath(map->l_ld)) : "";
}

// Returns "" if the library is not mapped.
std::string MappedFolder(const std::string& soname) {
  void* handle = dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return "";
  std::string folder = FolderOfHandle(handle);
  dlclose(handle);
  return folder;
}

// A CUPTI newer than the driver does not start. Among the rest, the program's own release comes
// first, in case it loads that one later.
std::vector<uint32_t> SuitableMajors(uint32_t driver_version) {
  std::vector<uint32_t> majors;
  for (const uint32_t major : kMajors) {
    if (driver_version != 0 && major > driver_version / 1000) continue;
    const bool own = !MappedFolder(Soname("libcudart", major)).empty();
    majors.insert(own ? majors.begin() : majors.end(), major);
  }
  return majors;
}

void AddMatches(const std::string& pattern, std::vector<std::string>& folders) {
  glob_t matches{};
  if (glob(pattern.c_str(), GLOB_ONLYDIR, nullptr, &matches) == 0) {
    // The highest version first.
    for (size_t i = matches.gl_pathc; i-- > 0;) folders.emplace_back(matches.gl_pathv[i]);
  }
  globfree(&matches);
}

// The installation that holds the executable, such as a conda environment that is not activated.
std::string ExecutablePrefix() {
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) <= 0) return "";
  return FolderOf(FolderOf(path.data()));
}

std::vector<std::string> LikelyFolders(uint32_t major) {
  std::vector<std::string> folders;
  const std::string runtime = MappedFolder(Soname("libcudart", major));
  if (!runtime.empty()) folders = {runtime, runtime + "/../../cuda_cupti/lib"};

  std::vector<std::string> toolkits = {GetVariable("CUDA_HOME"), GetVariable("CUDA_PATH"),
                                       "/usr/local/cuda", "/opt/cuda"};
  AddMatches("/usr/local/cuda-" + std::to_string(major) + "*", toolkits);
  for (const std::string& toolkit : toolkits) {
    if (toolkit.empty()) continue;
    for (const char* folder : {"/lib64", "/lib", "/extras/CUPTI/lib64"}) {
      folders.push_back(toolkit + folder);
    }
  }

  const std::string home = GetVariable("HOME");
  for (const std::string& prefix :
       {GetVariable("VIRTUAL_ENV"), GetVariable("CONDA_PREFIX"), ExecutablePrefix(),
        home.empty() ? "" : home + "/.local", std::string("/usr/local")}) {
    if (prefix.empty()) continue;
    folders.push_back(prefix + "/lib");
    for (const std::string& package : {"cu" + std::to_string(major), std::string("cuda_cupti")}) {
      AddMatches(prefix + "/lib/python3*/*-packages/nvidia/" + (package + "/lib"), folders);
    }
  }
  return folders;
}

bool TryOpen(const std::string& name, CuptiSearch& search) {
  if (std::find(search.tried.begin(), search.tried.end(), name) != search.tried.end()) return false;
  search.tried.push_back(name);
  search.library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  return search.library != nullptr;
}

void Find(const std::string& chosen, uint32_t driver_version, CuptiSearch& search) {
  for (const uint32_t major : kMajors) {
    const std::string soname = Soname("libcupti", major);
    if (!MappedFolder(soname).empty() && TryOpen(soname, search)) return;
  }
  if (!chosen.empty() && TryOpen(chosen, search)) return;
  for (const uint32_t major : SuitableMajors(driver_version)) {
    const std::string soname = Soname("libcupti", major);
    if (chosen.empty() && TryOpen(soname, search)) return;
    for (const std::string& folder : chosen.empty() ? LikelyFolders(major) : std::vector{chosen}) {
      if (TryOpen(folder + ("/" + soname), search)) return;
    }
  }
}

}  // namespace

CuptiSearch OpenCupti(const std::string& chosen, uint32_t driver_version) {
  CuptiSearch search;
  Find(chosen, driver_version, search);
  if (search.library != nullptr) {
    // CUPTI opens this by name when it starts, and does not look in its own folder.
    dlopen((FolderOfHandle(search.library) + "/libnvperf_host.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
  }
  // The host's next dlerror() must not report our failures.
  dlerror();
  return search;
}

}  // namespace prof
