#include "bench/op.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>
#include <random>

#include "bench/spelling.h"

namespace lcd::bench {
namespace {

/// Filled by doubling, so that the host never holds it.
DeviceArray<double> poison(const Device& device, std::size_t size) {
  const Vector seed(std::min<std::size_t>(size, 1 << 16), std::numeric_limits<double>::quiet_NaN());
  DeviceArray<double> array(device, size);
  device.copy(array.data(), seed.data(), seed.size() * sizeof(double));
  for (std::size_t filled = seed.size(); filled < size; filled *= 2)
    device.copy(array.data() + filled, array.data(), std::min(filled, size - filled) * sizeof(double));
  return array;
}

}  // namespace

Operands::Operands(const Device& device, const Problem& problem)
    : device(device),
      input(device, problem.input),
      start(problem.start.empty() ? poison(device, problem.outputSize()) : DeviceArray(device, problem.start)),
      output(device, start.size()),
      oldValues(device, problem.updated ? std::span(problem.matrix.values) : std::span<const double>()),
      newValues(device, problem.updated ? std::span(problem.updated->matrix.values) : std::span<const double>()) {}

std::string Op::fullName() const { return tags.empty() ? name : fmt::format("{}:{}", name, fmt::join(tags, ":")); }

SharedProblem problemOf(const Op& op, Subject& subject) {
  return subject.shared(op.problemName.empty() ? op.fullName() : op.problemName, [&] { return op.make(subject); });
}

std::vector<Op> allOps() {
  std::vector<Op> all = solveOps();
  for (const auto& more : {std::vector{gaussSeidelOp(Sweep::Forward), gaussSeidelOp(Sweep::Symmetric), spmvOp()},
                           typedOps(), factorizationOps(), krylovOps(), demoOps()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::vector<Op> selectOps(const std::string& selector) {
  const std::vector<std::string> parts = split(selector, ':');
  std::vector<Op> selected;
  std::vector<std::string> names;
  std::vector<std::string> variants;
  for (const Op& op : allOps()) {
    if (std::ranges::count(names, op.name) == 0) names.push_back(op.name);
    if (op.name != parts[0]) continue;
    variants.push_back(op.fullName());
    const auto hasTag = [&](const std::string& tag) { return std::ranges::count(op.tags, tag) > 0; };
    if (std::all_of(parts.begin() + 1, parts.end(), hasTag)) selected.push_back(op);
  }
  if (selected.empty())
    throw InputError(
        fmt::format("'{}' is not one of {}", selector, fmt::join(variants.empty() ? names : variants, ", ")));
  return selected;
}

Vector randomVector(std::size_t size, unsigned seed) {
  constexpr std::size_t kChunk = 1 << 16;
  Vector values(size);
  tbb::parallel_for(std::size_t{0}, size, kChunk, [&](std::size_t first) {
    std::mt19937_64 engine(first + seed);
    std::uniform_real_distribution<double> draw(-1, 1);
    for (double& value : std::span(values).subspan(first, std::min(kChunk, size - first))) value = draw(engine);
  });
  return values;
}

}  // namespace lcd::bench
