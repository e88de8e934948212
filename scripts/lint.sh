#!/usr/bin/env bash
# Checks every source file against a finished build. With --format, only formats them.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { find examples libprof proto scripts tests tools -type f -regextype egrep -regex ".*\.($1)" | sort; }

if [[ ${1:-} == --format ]]; then
  files 'c|cc|cu|cuh|h|hpp' | xargs clang-format -i
  exit
fi

echo "lint: clang-format, shellcheck, flake8"
files 'c|cc|cu|cuh|h|hpp' | xargs clang-format --dry-run --Werror
files sh | xargs shellcheck -x dev .ci/run
files py | xargs /usr/bin/flake8

tidy() { xargs -P "$(nproc)" -I {} clang-tidy --quiet {} "$@" 2>&1 | { grep -Ev '^[0-9]+ warnings? generated' || true; }; }

echo "lint: clang-tidy"
files 'c|cc' | tidy -p build --extra-arg=-Wno-unknown-warning-option

# clang knows no CUDA this new, so it reads .cu files as host code, through a small prelude.
cuda_headers=$(sed -n 's/^CUPTI_INCLUDE_DIR:PATH=//p' build/CMakeCache.txt)
cuda_root=$(sed -n 's/^CUDAToolkit_BIN_DIR:PATH=//p' build/CMakeCache.txt)/..
files cu | tidy -- -x cuda --cuda-host-only -nocudainc -nocudalib -std=c++17 -I. \
  -Ilibprof/include -Wno-unknown-cuda-version \
  -isystem "$cuda_headers" -isystem "$cuda_root/include" -include scripts/cuda_prelude.h
