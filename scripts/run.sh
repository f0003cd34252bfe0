#!/usr/bin/env bash
# Sets up, then runs lcd with the arguments. With none, it solves the bundled matrix.
set -euo pipefail
root=$(dirname "$(realpath "$0")")/..

# Standard input and output belong to lcd.
"$root/scripts/setup.sh" --target bin/lcd </dev/null >&2
(($#)) || set -- solve
exec "$root/build/bin/lcd" "$@"
