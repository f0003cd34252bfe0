#!/usr/bin/env bash
# Builds with a sanitizer, in build/MODE, and runs tests under it. CI has no time for this.
#
#   scripts/sanitize.sh address    ASan, LeakSanitizer and UBSan
#   scripts/sanitize.sh thread     TSan, with Debian's source of oneTBB built under it too
#   scripts/sanitize.sh fuzz [S]   each fuzz target for S seconds (by default 120), under ASan and UBSan
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source scripts/packages.sh

mode=${1:?name a mode: address, thread or fuzz}
install_missing "${build_packages[@]}"
runtimes=$(dirname "$(clang++-22 -print-file-name=libclang_rt.asan-"$(uname -m)".so)")

# configure SOURCE FOLDER FLAGS [CMAKE_OPTION...]
configure() {
  local link="-shared-libsan -Wl,-rpath,$runtimes"
  [[ -f $2/build.ninja ]] || cmake -S "$1" -B "$2" -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
    -DCMAKE_BUILD_TYPE=Sanitized -DCMAKE_CXX_FLAGS="-O1 -DNDEBUG -gline-tables-only $3" -DCMAKE_Fortran_COMPILER=OFF \
    -DCMAKE_EXE_LINKER_FLAGS="$link" -DCMAKE_SHARED_LINKER_FLAGS="$link" "${@:4}"
}

# TSan must see how the thread pool synchronises, or every task looks like a race.
build_tbb() {
  local folder=$PWD/build/tbb
  if [[ ! -d $folder/source ]]; then
    mkdir -p "$folder"/lists/partial
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian bookworm main" \
      >"$folder"/sources.list
    local apt=(apt-get -qq -o Dir::Etc::SourceList="$folder"/sources.list -o Dir::Etc::SourceParts=-
      -o Dir::State::Lists="$folder"/lists -o Dir::Cache="$folder")
    (cd "$folder" && "${apt[@]}" update && "${apt[@]}" source --download-only onetbb)
    mkdir "$folder"/source
    tar -xf "$folder"/onetbb_*.orig.tar.* -C "$folder"/source --strip-components 1
  fi
  configure "$folder"/source "$folder"/build -fsanitize=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBB_ENABLE_IPO=OFF \
    -DTBB_OUTPUT_DIR_BASE=tsan
  ninja -C "$folder"/build tbb tbbmalloc
  export LD_LIBRARY_PATH=$folder/build/tsan_sanitized
}

# These cap the address space or count the heap, which the sanitizers take over.
unsuited='*MemoryCap*:*HostMemory*:*LeaveNothingBehind*:*OverTwoToTheThirtyOneEntriesGive*'
export ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-22
# MLIR's archives are not instrumented, so they would not undo what its headers poison.
export ASAN_OPTIONS=allocator_may_return_null=1:allow_user_poisoning=0
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=allocator_may_return_null=1:halt_on_error=1:external_symbolizer_path=$ASAN_SYMBOLIZER_PATH

case $mode in
  address | fuzz)
    configure . build/address "-fsanitize=address,undefined -fno-sanitize-recover=all \
      -fsanitize-coverage=inline-8bit-counters,pc-table" -DLCD_FUZZ=ON
    ;;&
  address)
    programs=(matrices_tests cli_tests transform_tests lcd-e2e-tests)
    ninja -C build/address "${programs[@]}"
    for program in "${programs[@]}"; do
      build/address/bin/"$program" --gtest_brief=1 --gtest_filter="-$unsuited:*/sim*"
    done
    ;;
  fuzz)
    ninja -C build/address fuzz_files fuzz_patterns
    for target in files patterns; do
      mkdir -p build/address/corpus/$target
      build/address/bin/fuzz_$target -max_total_time="${2:-120}" -max_len=1024 -timeout=30 -rss_limit_mb=4096 \
        -artifact_prefix=build/address/ build/address/corpus/$target fuzz/seeds
    done
    ;;
  thread)
    build_tbb
    configure . build/thread -fsanitize=thread
    ninja -C build/thread matrices_tests lcd-e2e-tests
    for program in matrices_tests lcd-e2e-tests; do
      build/thread/bin/$program --gtest_brief=1 --gtest_filter="-$unsuited:*/sim*"
    done
    ;;
  *)
    echo "There is no mode $mode; use address, thread or fuzz." >&2
    exit 2
    ;;
esac
