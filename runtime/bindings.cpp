#include "runtime/bindings.h"

#include <fmt/format.h>

#include "lcd/shape.h"
#include "runtime/backend.h"

namespace lcd::runtime {

std::size_t bytesOf(const Bound& array, const frontend::Signature& signature) {
  return array.binding.size * lcd::bytesOf(signature.entities[array.entity].type);
}

bool areIdentical(const Bound& a, const Bound& b, const frontend::Signature& signature) {
  return a.binding.data == b.binding.data && a.binding.size == b.binding.size &&
         std::ranges::equal(a.binding.shape, b.binding.shape) &&
         signature.entities[a.entity].type == signature.entities[b.entity].type;
}

void checkArray(const Bound& array, const frontend::Signature& signature, std::size_t plannedSize) {
  const std::string& name = signature.entities[array.entity].name;
  if (array.binding.size != plannedSize)
    throw InputError(
        fmt::format("{} has {} elements, but the plan was made for {}", name, array.binding.size, plannedSize));
  if (!array.binding.data && plannedSize)
    throw InputError(fmt::format("{} is null, but should have {} elements", name, plannedSize));
}

void checkPlace(const Bound& array, const CompiledLoop& loop) {
  if (array.binding.onDevice && array.binding.size > 0)
    loop.device().backend().checkReach(array.binding.data, loop.signature().entities[array.entity].name);
}

void checkShape(const Bound& array, const frontend::Signature& signature, const Words& planned) {
  if (array.binding.shape.empty()) return;
  const Entity& entity = signature.entities[array.entity];
  const auto words = planned.all().subspan(wordOf(entity, Field::Shape), array.binding.shape.size());
  if (!std::ranges::equal(array.binding.shape, words, [](std::int64_t a, Word b) { return std::cmp_equal(a, b); }))
    throw InputError(fmt::format("{} is {}, but the plan was made for {}", entity.name,
                                 Shape::describe(array.binding.shape),
                                 Shape::describe(std::vector<std::int64_t>(words.begin(), words.end()))));
}

void checkOverlap(std::span<const Bound> arguments, const CompiledLoop& loop) {
  const frontend::Signature& signature = loop.signature();
  const auto begin = [](const Bound& array) { return addressOf(array.binding.data); };
  const auto end = [&](const Bound& array) { return begin(array) + bytesOf(array, signature); };
  for (const Bound& written : arguments) {
    const Entity& target = signature.entities[written.entity];
    if (!target.written || !written.binding.data) continue;
    for (const Bound& other : arguments) {
      if (&other == &written || std::max(begin(other), begin(written)) >= std::min(end(other), end(written))) continue;
      const Entity& source = signature.entities[other.entity];
      const auto refuse = [&](const std::string& why) {
        throw InputError(fmt::format("{} and {} overlap: {}", source.name, target.name, why));
      };
      if (!areIdentical(other, written, signature))
        refuse("partial overlap is not supported; pass the same range or separate ones");
      if (source.written) refuse("the loop writes both");
      if (target.kind == Entity::Kind::Result) refuse("an array that the function returns needs memory of its own");
      if (!source.isLive()) refuse("a plan takes patterns and coefficients as they are before the run");
      const std::string& line =
          loop.compiler().obstacleToAliasing(static_cast<int>(other.entity), static_cast<int>(written.entity));
      if (!line.empty()) refuse(fmt::format("the read at {} might see a write, so the loop cannot run in place", line));
    }
  }
}

}  // namespace lcd::runtime
