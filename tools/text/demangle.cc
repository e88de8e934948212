#include "tools/text/demangle.h"

#include <cstring>

// libiberty would otherwise declare basename() in a way that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace prof {

// Not abi::__cxa_demangle(), which refuses symbols over 1,024 bytes, as CUTLASS's often are.
std::string Demangle(const std::string& symbol) {
  // The demangler's stack use grows with the symbol.
  constexpr size_t kMaxSymbolBytes = 16384;
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxSymbolBytes) return symbol;
  std::string name;
  const auto append = [](const char* text, size_t size, void* out) {
    static_cast<std::string*>(out)->append(text, size);
  };
  const int options = DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT;
  return cplus_demangle_v3_callback(symbol.c_str(), options, append, &name) != 0 ? name : symbol;
}

}  // namespace prof
