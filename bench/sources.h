#pragma once

#include <string>
#include <vector>

#include "bench/problem.h"

namespace lcd::bench {

/// One matrix of a workload: a file or a generator, and the steps that are applied to it.
class Source {
 public:
  /// What `arguments` name. Each is a path, `gen:NAME` or `large`, after any number of steps such as `amd:`.
  static std::vector<Source> parse(const std::vector<std::string>& arguments);

  /// The steps, and the generator's name or the file's without folder and extensions.
  [[nodiscard]] std::string name() const;
  /// The steps, and "files" or "generated". Matrices of one set share a mean.
  [[nodiscard]] std::string set() const;
  [[nodiscard]] bool isGenerated() const;
  /// Square and not empty.
  [[nodiscard]] Matrix load() const;

 private:
  /// As written, so the last applies first.
  std::string steps_;
  std::string origin_;
};

}  // namespace lcd::bench
