# shellcheck shell=bash
# The Debian 12 packages that the project needs, and how to get them. The other scripts source this file.

# shellcheck disable=SC2034
build_packages=(
  cmake ninja-build g++ clang-22 lld-22
  liblld-22-dev llvm-22-dev libmlir-22-dev mlir-22-tools libzstd-dev zlib1g-dev libz3-dev
  libtbb-dev libboost-context-dev libfmt-dev libarchive-dev libfast-float-dev libcli11-dev nlohmann-json3-dev
  libsuitesparse-dev libeigen3-dev libgtest-dev libgmock-dev libamdhip64-dev libclang-rt-22-dev gfortran pkgconf
)
# shellcheck disable=SC2034
test_packages=(libpetsc-real-dev libopenmpi-dev openmpi-bin git dpkg-dev file)
# shellcheck disable=SC2034
lint_packages=(git python3 clang-format-22 clang-tidy-22 shellcheck)

# install_missing PACKAGE... touches neither the network nor sudo when all are there.
install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The equivalents of these are needed: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" && return
  echo "If LLVM 22 was not found: Debian 12 has it in the suite bookworm-security, which apt's sources must list." >&2
  return 1
}
