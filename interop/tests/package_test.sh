#!/usr/bin/env bash
# Tests of the installed package, as its users meet it: in a folder outside the checkout. Status 77 is a skip.
#
#   package_test.sh BUILD_FOLDER FUNCTION [ARGUMENT...]
set -euo pipefail
tests=$(dirname "$(realpath "$0")")
build=$1
shift

# install_and_move makes the folder, and this link to it.
link=$build/interop/tests/scratch
scratch=$(realpath -m "$link")
prefix=$scratch/lcd
examples=$prefix/share/lcd/examples
strict="-Wall -Wextra -Wno-missing-field-initializers -Werror"

fail() {
  echo "$*" >&2
  exit 1
}

skip() {
  echo "skipped: $*"
  exit 77
}

need() { command -v "$1" >/dev/null || skip "there is no $1"; }

# The path of an installed file, whatever this system calls its folder of libraries.
installed() { find "$prefix" -name "$1"; }

enter() {
  rm -rf "${scratch:?}/$1"
  mkdir "$scratch/$1"
  cd "$scratch/$1"
}

lcd_flags() { PKG_CONFIG_PATH=$(dirname "$(installed lcd.pc)") pkg-config "$@" lcd; }

# compile_and_run COMPILER ARGUMENT... builds with pkg-config's flags.
compile_and_run() {
  local flags
  read -ra flags <<<"$(lcd_flags --cflags --libs)"
  "$@" "${flags[@]}" -Wl,-rpath,"$(lcd_flags --variable libdir)" -o program
  ./program
}

# on_ranks COUNT PROGRAM [ARGUMENT...] runs it with the installed plug-in. The variables are Open MPI's.
on_ranks() {
  [[ -n $(installed liblcd_petsc.so) ]] || skip "this build has no PETSc"
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 \
    mpirun -n "$@" -dll_append "$(installed liblcd_petsc.so)"
}

clean_up() {
  if [[ -L $link ]]; then
    rm -rf "$scratch" "$link"
  fi
}

install_and_move() {
  clean_up
  scratch=$(mktemp -d -t lcd-package-XXXXXX)
  ln -s "$scratch" "$link"
  cmake --install "$build" --prefix "$scratch/first" >/dev/null
  mv "$scratch/first" "$scratch/lcd"
  # A checkout at /lcd must not match the end of include/lcd.
  if grep -rIlP "\\Q$build\\E|(?<![a-z0-9}./])\\Q$(realpath "$tests/../..")/\\E|\\Q$scratch\\E" "$scratch/lcd"; then
    fail "these files name the checkout, the build or the prefix"
  fi
}

own_symbols() {
  local symbols
  symbols=$(nm --dynamic --defined-only --just-symbols "$(installed liblcd.so)")
  if grep -vE '^(lcd_|_Z(N|NK|NO|T[ISV]N)3lcd)' <<<"$symbols"; then
    fail "these symbols are not lcd's"
  fi
  for function in $(grep -v '^ */\|^static' "$prefix/include/lcd/lcd.h" | grep -oE '\blcd_[a-z_]+\(' | tr -d '('); do
    grep -qx "$function" <<<"$symbols" || fail "$function is not exported"
  done
}

stands_alone() {
  local version=$1 llvm=$2/libLLVM.so
  if ldd "$prefix/bin/lcd" | grep -iE "not found|llvm|mlir|clang|libcud|libnv|petsc|libmpi|$build"; then
    fail "lcd should not need these"
  fi
  [[ $(env -i "$prefix/bin/lcd" --version) == "lcd $version" ]] || fail "--version is wrong"
  env -i PATH=/nonexistent "$prefix/bin/lcd" solve --target cpu
  env -i PATH=/nonexistent "$prefix/bin/lcd" explain sptrsv --target hip --emit asm >/dev/null
  [[ -f $llvm ]] || skip "there is no $llvm"
  env -i LD_PRELOAD="$llvm" "$prefix/bin/lcd" solve --target cpu
}

examples() {
  need "$1"
  enter "examples-$1"
  CC=$1 CXX=$2 CFLAGS=$strict CXXFLAGS=$strict cmake -S "$examples" -B . -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
  ninja -j1
  for name in dsl c eigen; do "./${name}_example"; done
  [[ -f fortran_example ]] || skip "there is no Fortran compiler"
  ./fortran_example
  on_ranks 2 ./petsc_example -pc_type asm -sub_pc_type lcd -ksp_view -options_left | tee printed
  grep -q "type: lcd" printed || fail "PETSc did not use the plug-in"
}

# The library may have been built by clang, which names some templates differently.
headers() {
  enter headers
  for header in "$prefix"/include/lcd/*.h; do
    [[ $header == */eigen.h || $header == */suitesparse.h ]] || echo "#include \"$header\""
  done >all.h
  compile_and_run g++ -std=c++20 -include all.h "$tests/every_solver.cpp"
}

components() {
  [[ -n $(installed liblcd-suitesparse.so) && -n $(installed liblcd_petsc.so) ]] || skip "this build lacks a component"
  enter components
  cmake -S "$tests/components" -B . -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
  ninja
  ./direct
  [[ $(<plugin) == "$(installed liblcd_petsc.so)" ]] || fail "lcd::petsc is not the plug-in"
}

pkg_config_c() {
  enter c
  compile_and_run cc -std=c99 -pedantic -Wall -Wextra -Werror "$examples/c/example.c" -lm
}

pkg_config_fortran() {
  need gfortran
  enter fortran
  compile_and_run gfortran -std=f2018 -O2 -Wall -Werror -Wno-compare-reals -fcheck=all \
    "$(lcd_flags --variable fortran_source)" "$tests/fortran_test.f90"

  # The module's constants and the sizes of its types, against those of the header.
  local names types
  names=$(grep -oE '\bLCD_[A-Z0-9_]+ = ' "$prefix/include/lcd/lcd.h" | tr -d ' =')
  types=$(grep -oP 'typedef struct \Klcd_\w+(?= \{)' "$prefix/include/lcd/lcd.h")
  {
    printf '#include <lcd/lcd.h>\n#include <stdio.h>\nint main(void) {\n'
    for name in $names; do printf 'printf("%s %%d\\n", %s);\n' "$name" "$name"; done
    for type in $types; do printf 'printf("%s %%zu\\n", sizeof(%s));\n' "$type" "$type"; done
    echo '}'
  } >constants.c
  {
    printf 'use lcd\nimplicit none\n'
    for name in $names; do echo "print '(a, i0)', '$name ', $name"; done
    for type in $types; do echo "print '(a, i0)', '$type ', storage_size($type()) / 8"; done
    echo end
  } >constants.f90
  compile_and_run cc constants.c >in_c
  compile_and_run gfortran constants.f90 >in_fortran
  diff in_c in_fortran
}

cuda_compiles() {
  need nvcc
  enter cuda
  local flags
  read -ra flags <<<"$(lcd_flags --cflags --libs)"
  nvcc -std=c++20 "$examples/cuda/example.cu" "${flags[@]}" -lcusparse -o program
}

cuda_runs() {
  need nvcc
  LD_LIBRARY_PATH=$(lcd_flags --variable libdir):$(dirname "$(realpath "$(command -v nvcc)")")/../lib64:${LD_LIBRARY_PATH-} \
    "$scratch/cuda/program"
}

# Building the library again would take minutes, so the one that is built stands in for it.
fetch_content() {
  need git
  local checkout
  checkout=$(git -C "$tests" rev-parse --show-toplevel 2>/dev/null) || skip "this is no git checkout"
  enter fetch
  git init -q --initial-branch main repository
  (cd "$checkout" && git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T -) |
    tar -x -C repository
  git -C repository add -A
  git -C repository -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm Snapshot
  CC=$1 CXX=$2 cmake -S "$examples/fetch_content" -B build -G Ninja -DLCD_REPOSITORY="file://$PWD/repository" \
    -DLCD_REVISION=main -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,CLI11,Eigen3}=ON
  cd build
  ninja -n >planned
  grep -q 'liblcd\.so' planned || fail "the library would not be built"
  if grep -E 'test|bench|demo|cli' planned; then
    fail "these are not part of the library"
  fi
  cp "$(installed liblcd.so)" _deps/lcd-build/lib/
  ninja -t commands dsl_example | grep -F dsl_example | sh -e
  ./dsl_example
}

tarball() {
  enter tarball
  cpack --config "$build/CPackConfig.cmake" -G TGZ -B .
  mkdir unpacked
  tar -xf lcd-*.tar.gz -C unpacked --strip-components 1
  diff <(cd unpacked && find . | sort) <(cd "$prefix" && find . | sort)
  unpacked/bin/lcd solve --target cpu
}

debian_packages() {
  need dpkg-shlibdeps
  enter debian
  cpack --config "$build/CPackConfig.cmake" -G DEB -B .
  dpkg-deb --field lcd_*.deb Depends | tee depends
  grep -q libz3 depends || fail "the dependencies are missing"
  if grep -iE 'llvm|mlir|clang|cuda|petsc|mpi' depends; then
    fail "lcd should not depend on these"
  fi
  for package in *.deb; do dpkg-deb --extract "$package" root; done
  diff <(cd root/usr && find . -type f -printf '%f\n' | sort) <(find "$prefix" -type f -printf '%f\n' | sort)
  root/usr/bin/lcd solve --target cpu
}

petsc_agrees() { on_ranks "$1" "$build/bin/petsc_tests" --gtest_brief=1 --gtest_filter='-*Gpu*'; }

# HIP's stand-in has several GPUs.
petsc_gpus() {
  [[ -f $build/hip_tests/libamdhip64.so.7 ]] || skip "there is no stand-in for HIP"
  LD_LIBRARY_PATH=$build/hip_tests:${LD_LIBRARY_PATH-} on_ranks 4 "$build/bin/petsc_tests" --gtest_filter='*Gpu*'
}

"$@"
