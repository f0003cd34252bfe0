#!/usr/bin/env bash
# Sets up, then runs the tests. Arguments go to ctest, as in: scripts/test.sh -R Generators
#
# Tests that need a GPU, or the data in $LCD_TEST_DATA (default ../shared), are listed as skipped without it.
set -euo pipefail
root=$(dirname "$(realpath "$0")")/..

# Tests run in folders of their own.
if [[ -n ${LCD_TEST_DATA-} ]]; then
  LCD_TEST_DATA=$(realpath -m "$LCD_TEST_DATA")
fi

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
install_missing "${test_packages[@]}"
# Configuring again finds a PETSc that has come since.
"$root/scripts/setup.sh" -DLCD_WITH_PETSC=AUTO
export LCD_CACHE_DIR=${LCD_CACHE_DIR-$(realpath "$root")/build/cache}
exec ctest --test-dir "$root/build" --parallel "$(nproc)" --timeout 120 --no-tests=error --output-on-failure "$@"
