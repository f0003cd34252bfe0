#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "lcd/matrix_view.h"
#include "solvers/substitution.h"

namespace lcd::solvers {

/// Feeds the columns of a block, in any layout, to a plan. If the plan cannot take them side by side, they go in turn,
/// and a strided one passes through a scratch vector.
template <MatrixValue T>
class StridedColumns {
 public:
  StridedColumns(Device device, std::size_t rows) : device_(std::move(device)), rows_(rows) {}

  void solve(const SolvePlan<T>& plan, Stream stream, std::size_t columns, ArrayView<const T> b, Layout bLayout,
             ArrayView<T> x, Layout xLayout);
  /// Allocates what device columns of this stride need.
  void prepare(std::size_t stride);
  [[nodiscard]] std::size_t bytes() const;

 private:
  using CopyPlan = Plan<detail::TypeList<ArrayView<const T>, ArrayView<T>>, detail::TypeList<>>;
  struct Copies {
    CopyPlan toScratch;
    CopyPlan fromScratch;
  };

  const Copies& copiesFor(std::size_t stride);
  CopyPlan planCopy(std::size_t count, std::size_t fromStride, std::size_t toStride) const;
  void awaitTurn(Stream stream);

  Device device_;
  std::size_t rows_;
  mutable std::mutex mutex_;
  /// A column, and then the two elements that `turn_` copies between.
  std::optional<DeviceArray<T>> scratch_;
  std::optional<CopyPlan> turn_;
  std::map<std::size_t, Copies> copies_;
};

}  // namespace lcd::solvers
