#!/usr/bin/env bash
# Builds with a sanitizer, in build/MODE, and runs tests under it. CI has no time for this.
#
#   scripts/sanitize.sh address    ASan, LeakSanitizer and UBSan
#   scripts/sanitize.sh thread     TSan, with Debian's source of oneTBB built under it too
#   scripts/sanitize.sh fuzz [S]   each fuzz target for S seconds (by default 120), under ASan and UBSan
#
# CMAKE_BUILD_PARALLEL_LEVEL limits the jobs, and CXXFLAGS=-O0 shortens the first build.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source scripts/packages.sh

mode=${1:?name a mode: address, thread or fuzz}
install_missing "${build_packages[@]}"
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
asan=$(clang++-22 -print-file-name=libclang_rt.asan-"$(uname -m)".so)

# configure SOURCE FOLDER FLAGS [CMAKE_OPTION...]
configure() {
  local link="-shared-libsan -Wl,-rpath,${asan%/*}"
  [[ -f $2/build.ninja ]] || cmake -S "$1" -B "$2" -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS="-O1 -DNDEBUG -gline-tables-only $3 ${CXXFLAGS-}" \
    -DCMAKE_EXE_LINKER_FLAGS="$link" -DCMAKE_SHARED_LINKER_FLAGS="$link" -DCMAKE_Fortran_COMPILER=OFF "${@:4}"
}

# TSan must see how the thread pool synchronises, or every task looks like a race.
build_tbb() {
  local folder=$PWD/build/tbb
  if [[ ! -d $folder/source ]]; then
    mkdir -p "$folder"/lists/partial
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >"$folder"/sources.list
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$folder"/sources.list -o Dir::Etc::SourceParts=-
      -o Dir::State::Lists="$folder"/lists -o Dir::Cache="$folder")
    (cd "$folder" && "${apt[@]}" update && "${apt[@]}" source --download-only onetbb)
    mkdir "$folder"/source
    tar -xf "$folder"/onetbb_*.orig.tar.* -C "$folder"/source --strip-components 1
  fi
  configure "$folder"/source "$folder"/build -fsanitize=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBB_ENABLE_IPO=OFF \
    -DTBB_OUTPUT_DIR_BASE=tsan
  ninja -j "$jobs" -C "$folder"/build tbb tbbmalloc
  export LD_LIBRARY_PATH=$folder/build/tsan_sanitized
  # At exit, its allocator clears the hooks for profilers, which a thread read after TSan had seen it end.
  echo race:__itt_nullify_all_pointers >"$folder"/suppressions
  TSAN_OPTIONS+=:suppressions=$folder/suppressions
}

# build_and_test FOLDER PROGRAM... leaves out the simulator, whose fibers the sanitizers cannot follow, and the tests
# that install, cap the address space, count the heap or map gigabytes.
build_and_test() {
  ninja -j "$jobs" -C "$@"
  ctest --test-dir "$1" -j "$jobs" --output-on-failure --timeout 600 \
    -E 'NOT_BUILT|^Demo|^Package|^Interfaces|/sim|Simulator|/cuda|/hip|MemoryCap|HostMemory|LeaveNothingBehind|WideIndices'
}

export ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-22
# MLIR's archives are not instrumented, so they would not undo what its headers poison.
export ASAN_OPTIONS=allocator_may_return_null=1:allow_user_poisoning=0
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=allocator_may_return_null=1:halt_on_error=1:external_symbolizer_path=$ASAN_SYMBOLIZER_PATH

case $mode in
  address | fuzz)
    # The check of function types reads a tag before each callee, which generated code lacks.
    configure . build/address "-fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all \
      -fsanitize-coverage=inline-8bit-counters,pc-table" -DLCD_FUZZ=ON
    ;;&
  address)
    build_and_test build/address matrices_tests cli_tests transform_tests interop_tests lcd-e2e-tests
    ;;
  fuzz)
    ninja -j "$jobs" -C build/address fuzz_files fuzz_patterns
    for target in files patterns; do
      mkdir -p build/address/corpus/$target
      # libFuzzer puts the C++ library first, where ASan must be.
      LD_PRELOAD=$asan build/address/bin/fuzz_$target -max_total_time="${2:-120}" -max_len=1024 -timeout=120 \
        -rss_limit_mb=4096 -artifact_prefix=build/address/ build/address/corpus/$target fuzz/seeds
    done
    ;;
  thread)
    build_tbb
    configure . build/thread -fsanitize=thread
    build_and_test build/thread matrices_tests lcd-e2e-tests
    ;;
  *)
    echo "There is no mode $mode; use address, thread or fuzz." >&2
    exit 2
    ;;
esac
