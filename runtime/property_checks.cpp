// Checks declared properties against the data, with loops written in the DSL.

#include <fmt/format.h>

#include "lcd/parallel.h"
#include "runtime/backend.h"
#include "runtime/compiled_loop.h"

namespace lcd::runtime {
namespace {

using analysis::Fact;
using frontend::Entity;

Bool liesOn(Side side, const Int& index, const Int& number) {
  switch (side) {
    case Side::Lower: return index <= number;
    case Side::StrictlyLower: return index < number;
    case Side::Upper: return index >= number;
    default: return index > number;
  }
}

/// `parameters` has a handle for each pattern parameter, by its position in the checked function.
void traceCheck(const Fact& fact, const frontend::Signature& signature, std::span<const detail::Handle> parameters) {
  // A handle knows its array's real width.
  const auto arrayAt = [&](int position) { return Indices(parameters[position]); };
  const Indices array = arrayAt(fact.array);
  const std::string broken = describe(fact, signature) + " does not hold at ";
  const auto covered = [&](const Int& all) { return fact.size < 0 ? all : min(all, Int(parameters[fact.size])); };
  const auto forEachElement = [&](const Int& count, const std::function<Bool(Int)>& holds) {
    loop("", 0, covered(count), [&](const Int& k) { require(holds(k), broken + "position", k); });
  };
  const auto forEachEntry = [&](int skipped, const std::function<Bool(Int, Int)>& holds) {
    const Indices offsets = arrayAt(fact.offsets);
    loop("", 0, covered(offsets.size() - 1), [&](const Int& row) {
      require(offsets[row] >= 0 && offsets[row + 1] <= array.size(),
              fmt::format("{} points outside {} at row", signature.entities[fact.offsets].name,
                          signature.entities[fact.array].name),
              row);
      loop("", offsets[row] + skipped, offsets[row + 1],
           [&](const Int& k) { require(holds(row, k), broken + "row", row); });
    });
  };

  switch (fact.kind) {
    case Property::Kind::Increasing:
      return forEachElement(array.size(), [&](const Int& k) { return k == 0 || array[k - 1] <= array[k]; });
    case Property::Kind::SegmentsIncreasing:
      return forEachEntry(1, [&](const Int&, const Int& k) { return array[k - 1] < array[k]; });
    case Property::Kind::Triangular:
      if (fact.offsets < 0)
        return forEachElement(array.size(), [&](const Int& k) { return liesOn(fact.side, array[k], k); });
      return forEachEntry(0, [&](const Int& row, const Int& k) { return liesOn(fact.side, array[k], row); });
    case Property::Kind::DiagonalPositions: {
      const Indices offsets = arrayAt(fact.offsets);
      return loop("", 0, offsets.size() - 1, [&](const Int& row) {
        require(row < array.size() && array[row] >= offsets[row] && array[row] < offsets[row + 1] &&
                    arrayAt(fact.indices)[array[row]] == row,
                broken + "row", row);
      });
    }
    case Property::Kind::Permutation: {
      const Array<std::int64_t> firstAt(array.size(), array.size());
      loop("", 0, array.size(), [&](const Int& k) {
        const Int value = array[k];
        when(value >= 0 && value < array.size(), [&] { firstAt[value] = min(firstAt[value], k); });
      });
      return forEachElement(array.size(), [&](const Int& k) {
        return array[k] >= 0 && array[k] < array.size() && firstAt[array[k]] == k;
      });
    }
  }
}

}  // namespace

const CompiledLoop::Checks& CompiledLoop::checksOn(bool onDevice) const {
  const std::scoped_lock lock(mutex_);
  if (checks_[onDevice]) return *checks_[onDevice];
  const auto parameters = std::span(signature().entities).first(signature().parameters);
  Options options{.form = Form::Direct, .device = onDevice ? device_ : Device(Target::Cpu)};
  for (const Entity& parameter : parameters)
    if (parameter.role == Role::Pattern) options.argument_names.push_back(parameter.name);

  // Offsets first: with wild ones, a walk over the segments could take quadratic time.
  Checks checks;
  for (const bool offsets : {true, false}) {
    auto facts = info().facts |
                 std::views::filter([&](const Fact& f) { return (f.kind == Property::Kind::Increasing) == offsets; });
    if (facts.empty()) continue;
    const auto traceFunction = [&] {
      std::vector<detail::Handle> handles;
      for (const Entity& parameter : parameters) {
        const auto declare = parameter.isSharedArray() ? detail::trace::arrayParameter : detail::trace::scalarParameter;
        handles.push_back(parameter.role == Role::Pattern ? declare(parameter.type, Role::Pattern) : detail::Handle());
      }
      for (const Fact& fact : facts) traceCheck(fact, signature(), handles);
    };
    std::string identity = "properties";
    for (const Entity& parameter : parameters)
      identity += fmt::format(" {}:{}:{}", static_cast<int>(parameter.role), static_cast<int>(parameter.type),
                              parameter.isSharedArray());
    for (const Fact& fact : facts) identity += keyOf(fact);
    checks.push_back(detail::compile(traceFunction, options, identity));
  }
  return checks_[onDevice].emplace(std::move(checks));
}

void CompiledLoop::checkProperties(Stream stream, std::span<const Binding> arguments) const {
  if (info().facts.empty()) return;
  std::vector<Binding> pattern;
  for (std::size_t position = 0; position < arguments.size(); ++position)
    if (signature().entities[position].role == Role::Pattern) pattern.push_back(arguments[position]);
  const bool onDevice = !device_.backend().usesHostMemory() && std::ranges::any_of(pattern, &Binding::onDevice);
  for (const auto& check : checksOn(onDevice)) {
    try {
      detail::runOnce(*detail::makePlan(check, stream, pattern, true), stream, pattern, {});
    } catch (const LoopFailure& failure) {
      throw InputError(failure.what());
    }
  }
}

}  // namespace lcd::runtime
