#include "analysis/facts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lcd/error.h"

namespace lcd::analysis {
namespace {

using frontend::Entity;

int positionOf(const std::optional<ArgumentRef>& argument, Entity::Kind kind, const frontend::Signature& signature) {
  if (!argument) return -1;
  std::vector<const Entity*> parameters;
  for (const Entity& entity : std::span(signature.entities).first(signature.parameters))
    if (!entity.isPart) parameters.push_back(&entity);
  const auto* name = std::get_if<std::string>(&*argument);
  const auto position =
      name ? std::ranges::find(parameters, *name, &Entity::name) - parameters.begin() : std::get<int>(*argument);
  if (position < 0 || position >= std::ssize(parameters))
    throw InputError(name ? fmt::format("function_props names \"{}\", which is not in argument_names", *name)
                          : fmt::format("function_props names argument {}, but the function has {} (counting from 0)",
                                        position, parameters.size()));
  const Entity& parameter = *parameters[position];
  if (parameter.role != Role::Pattern || parameter.kind != kind || parameter.rank)
    throw InputError(fmt::format("function_props needs {} to be {}", parameter.name,
                                 kind == Entity::Kind::Scalar ? "an Int" : "a pattern array (Indices or Indices64)"));
  return static_cast<int>(&parameter - signature.entities.data());
}

}  // namespace

std::vector<Fact> resolve(std::span<const Property> properties, const frontend::Signature& signature) {
  std::vector<Fact> facts;
  const auto addIncreasing = [&](int array) {
    const auto same = [&](const Fact& fact) { return fact.kind == Property::Kind::Increasing && fact.array == array; };
    if (std::ranges::none_of(facts, same)) facts.push_back({Property::Kind::Increasing, array});
  };
  for (const Property& property : properties) {
    const auto array = [&](const auto& argument) { return positionOf(argument, Entity::Kind::Argument, signature); };
    const Fact fact{property.kind,
                    array(property.array),
                    array(property.offsets),
                    array(property.indices),
                    positionOf(property.size, Entity::Kind::Scalar, signature),
                    property.side};
    if (fact.offsets >= 0) addIncreasing(fact.offsets);
    if (fact.kind == Property::Kind::Increasing)
      addIncreasing(fact.array);
    else
      facts.push_back(fact);
  }
  return facts;
}

std::string keyOf(const Fact& fact) {
  const auto& [kind, array, offsets, indices, size, side] = fact;
  return fmt::format(" {} {} {} {} {} {};", static_cast<int>(kind), array, offsets, indices, size,
                     static_cast<int>(side));
}

std::string describe(const Fact& fact, const frontend::Signature& signature) {
  constexpr std::array kKinds{"monotonically_increasing", "segmented_monotonically_increasing", "triangularity",
                              "diagonal_positions", "permutation"};
  constexpr std::array kSides{"Lower", "StrictlyLower", "Upper", "StrictlyUpper"};
  std::vector<std::string> arguments;
  for (const int position : {fact.offsets, fact.indices, fact.array})
    if (position >= 0) arguments.push_back(signature.entities[position].name);
  if (fact.kind == Property::Kind::Triangular) arguments.emplace_back(kSides[static_cast<int>(fact.side)]);
  if (fact.size >= 0) arguments.push_back(signature.entities[fact.size].name);
  return fmt::format("{}({})", kKinds[static_cast<int>(fact.kind)], fmt::join(arguments, ", "));
}

}  // namespace lcd::analysis
