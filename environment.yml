# What builds lcd where Debian's packages are not to be had. See docs/install.md.
name: lcd
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake >=3.25
  - ninja
  - pkg-config
  - c-compiler
  - cxx-compiler
  - llvmdev 22.*
  - mlir 22.*
  - lld 22.*
  - zlib
  - zstd
  - libxml2-devel
  - libz3
  - tbb-devel
  - libboost-devel
  - fmt
  - libarchive
  - fast_float
  - cli11
  - nlohmann_json
  - suitesparse
  - eigen
  - gtest
  - gmock
