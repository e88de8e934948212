#!/usr/bin/env bash
# Makes build/packages/, with a .deb and a self-contained tarball, from a finished build.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
out=$PWD/build/packages
rm -rf "$out"

(cd build && cpack -G DEB -B "$out" >/dev/null)
rm -r "$out/_CPack_Packages"

name=libprof-$(build/bin/prof --version | cut -d' ' -f2)-linux-$(uname -m)
tree=$out/$name
cmake --install build --prefix "$tree" --strip >/dev/null

# Everything but glibc, with the terms of each library that is copied or linked in.
mkdir -p "$tree/lib/prof" "$tree/share/doc/libprof/licenses"
packages=(libcli11-dev libiberty-dev libprotozero-dev libxxhash-dev nlohmann-json3-dev)
while read -r library; do
  cp -L "$library" "$tree/lib/prof"
  packages+=("$(dpkg-query -S "*/$(basename "$library")" | head -n 1 | cut -d: -f1)")
done < <(ldd build/bin/prof | awk '$3 ~ /^\// { print $3 }' | grep -Ev '/(libc|libm|libdl|libpthread|librt)\.so')
for package in "${packages[@]}"; do
  cp -L "/usr/share/doc/$package/copyright" "$tree/share/doc/libprof/licenses/$package"
done

# conda-forge's C++ runtime, where ./dev has fetched it, runs on an older glibc than the system's.
if [[ -f .deps/runtime/.complete ]]; then
  for library in libstdc++.so.6 libgcc_s.so.1; do
    strip -o "$tree/lib/prof/$library" ".deps/runtime/lib/$library"
  done
  cp .deps/runtime/share/licenses/libstdc++/* "$tree/share/doc/libprof/licenses"
fi

newest_glibc() { objdump -p "$@" | grep -o 'GLIBC_2\.[0-9]*' | cut -d_ -f2 | sort -V | tail -n 1; }
{
  echo "prof needs glibc $(newest_glibc "$tree"/{bin,lib/prof}/*) or later"
  echo "libprof.so needs glibc $(newest_glibc "$tree"/lib/*.so "$tree"/libexec/*) or later"
} | tee "$tree/REQUIRES"
tar -C "$out" --owner=0 --group=0 -czf "$tree.tar.gz" "$name"
rm -r "$tree"
ls "$out"/*
