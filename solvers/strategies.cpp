#include "solvers/strategies.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lcd {

std::string_view nameOf(PreconditionerChoice choice) {
  constexpr std::array kNames{"ilu0", "ic0", "dilu", "ssor", "jacobi", "none", "auto"};
  return kNames.at(static_cast<std::size_t>(choice));
}

namespace solvers {
namespace {

using enum PreconditionerChoice;

/// SSOR of a positive definite matrix is positive definite, so it copes where IC0 breaks down.
constexpr std::array<Strategy, 9> kByPreference{{{Method::Cg, Ic0},
                                                 {Method::Cg, Ssor},
                                                 {Method::Cg, None},
                                                 {Method::BiCgStab, Ilu0},
                                                 {Method::Gmres, Ilu0},
                                                 {Method::BiCgStab, Jacobi},
                                                 {Method::BiCgStab, None},
                                                 {Method::Gmres, None},
                                                 {Method::Direct, None}}};

}  // namespace

std::string Strategy::name() const {
  if (method == Method::Direct) return "direct";
  return fmt::format("{} with {}", nameOf(method),
                     preconditioner == None ? "no preconditioner" : nameOf(preconditioner));
}

std::vector<Strategy> strategiesFor(Strategy wanted, const MatrixTraits& traits) {
  if (wanted.method == Method::Direct) {
    if (wanted.preconditioner != Auto && wanted.preconditioner != None)
      throw InputError(
          fmt::format("the direct method takes no preconditioner, and {} is asked for", nameOf(wanted.preconditioner)));
    if (!traits.canFactorize)
      throw InputError(
          "the direct method needs SolverSettings::factorize, such as lcd::suitesparse's lcd::completeFactors");
    return {{Method::Direct, None}};
  }
  const bool allowsCg = wanted.method == Method::Auto && traits.mayBePositiveDefinite();
  std::vector<Strategy> strategies;
  for (Strategy strategy : kByPreference) {
    if (wanted.method != Method::Auto ? strategy.method != wanted.method : strategy.method == Method::Cg && !allowsCg)
      continue;
    if (strategy.method == Method::Direct && (!traits.canFactorize || wanted.preconditioner != Auto)) continue;
    // Without IC0 for blocks, ILU0 of a Hermitian matrix is the same preconditioner.
    if (strategy.preconditioner == Ic0 && traits.hasBlocks) strategy.preconditioner = Ilu0;
    if (wanted.preconditioner != Auto) strategy.preconditioner = wanted.preconditioner;
    if (std::ranges::count(strategies, strategy) == 0) strategies.push_back(strategy);
  }
  return strategies;
}

std::string_view cureFor(PreconditionerChoice choice) {
  if (choice == Ic0) return "use ssor, which copes with every positive definite matrix";
  if (choice == Ilu0 || choice == Dilu) return "use another ordering, ssor, no preconditioner, or the direct method";
  return "use no preconditioner, or the direct method";
}

}  // namespace solvers
}  // namespace lcd
