#!/usr/bin/env bash
# Checks the format of all code, then runs shellcheck and clang-tidy.
#
#   scripts/lint.sh [REGEX...]    runs clang-tidy only on the sources whose paths match
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source scripts/packages.sh

install_missing "${lint_packages[@]}"
# clang-tidy reads what the build makes: compile commands, generated headers and precompiled ones.
scripts/setup.sh

project_files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

status=0
project_files '*.h' '*.c' '*.cpp' '*.cu' | xargs -0 clang-format-22 --dry-run --Werror || status=1
project_files '*.sh' .ci/run | xargs -0 shellcheck --external-sources || status=1
run-clang-tidy-22 -p build -j "$(nproc)" -quiet -hide-progress -source-filter '(?!.*/CMakeFiles/).*\.c(pp)?$' "$@" || status=1
exit "$status"
