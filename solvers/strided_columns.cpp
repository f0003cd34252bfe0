#include "solvers/strided_columns.h"

#include <fmt/core.h>

#include "lcd/parallel.h"
#include "matrices/value_types.h"

namespace lcd::solvers {
namespace {

/// Elements from the first to the last of `count` that lie `stride` apart.
std::size_t extentOf(std::size_t count, std::size_t stride) { return count == 0 ? 0 : (count - 1) * stride + 1; }

/// Checks that a non-empty block fits its array, and gives the elements from its first to its last.
std::size_t checkedExtent(std::string_view name, std::size_t size, std::size_t rows, std::size_t columns,
                          Layout layout) {
  // Dividing first keeps absurd strides from overflowing.
  const auto fits = [&](std::size_t count, std::size_t stride) { return count == 1 || stride <= size / (count - 1); };
  const std::size_t extent = extentOf(rows, layout.row_stride) + extentOf(columns, layout.column_stride) - 1;
  if (!fits(rows, layout.row_stride) || !fits(columns, layout.column_stride) || extent > size)
    throw InputError(fmt::format("{} has {} elements: too few for {} rows at stride {} and {} columns at stride {}",
                                 name, size, rows, layout.row_stride, columns, layout.column_stride));
  return extent;
}

void requireDistinctElements(std::size_t rows, std::size_t columns, Layout layout) {
  const auto nests = [](std::size_t inner, std::size_t innerStride, std::size_t outer, std::size_t outerStride) {
    return (inner == 1 || innerStride > 0) && (outer == 1 || outerStride >= extentOf(inner, innerStride));
  };
  if (!nests(rows, layout.row_stride, columns, layout.column_stride) &&
      !nests(columns, layout.column_stride, rows, layout.row_stride))
    throw InputError(fmt::format("the elements of x overlap: it has {} rows at stride {} and {} columns at stride {}",
                                 rows, layout.row_stride, columns, layout.column_stride));
}

template <class T>
void checkBlocks(std::size_t rows, std::size_t columns, ArrayView<const T> b, Layout bLayout, ArrayView<T> x,
                 Layout xLayout) {
  if (!b.data() || !x.data()) throw InputError(fmt::format("{} is null", b.data() ? "x" : "b"));
  const T* bEnd = b.data() + checkedExtent("b", b.size(), rows, columns, bLayout);
  const T* xEnd = x.data() + checkedExtent("x", x.size(), rows, columns, xLayout);
  requireDistinctElements(rows, columns, xLayout);
  const bool identical = b.data() == x.data() && (rows == 1 || bLayout.row_stride == xLayout.row_stride) &&
                         (columns == 1 || bLayout.column_stride == xLayout.column_stride);
  if (!identical && std::less<const T*>{}(b.data(), xEnd) && std::less<const T*>{}(x.data(), bEnd))
    throw InputError("b and x overlap in part; they must be apart, or the same elements in the same layout");
}

template <class T>
void copyOnHost(std::size_t count, const T* from, std::size_t fromStride, T* to, std::size_t toStride) {
  for (std::size_t i = 0; i < count; ++i) to[i * toStride] = from[i * fromStride];
}

}  // namespace

template <MatrixValue T>
void StridedColumns<T>::solve(const SolvePlan<T>& plan, Stream stream, std::size_t columns, ArrayView<const T> b,
                              Layout bLayout, ArrayView<T> x, Layout xLayout) {
  if (rows_ == 0 || columns == 0) return;
  checkBlocks(rows_, columns, b, bLayout, x, xLayout);
  const std::array<detail::Strides, 2> strides{
      {{bLayout.row_stride, bLayout.column_stride}, {xLayout.row_stride, xLayout.column_stride}}};
  if (columns > 1 && b.onDevice() && x.onDevice() &&
      plan.runColumns(stream, columns, std::array<detail::Binding, 2>{b, x}, strides))
    return;

  const bool bStrided = rows_ > 1 && bLayout.row_stride != 1;
  const bool xStrided = rows_ > 1 && xLayout.row_stride != 1;
  std::vector<T> hostScratch((bStrided && !b.onDevice()) || (xStrided && !x.onDevice()) ? rows_ : 0);
  const auto scratchBeside = [&](const auto& array) {
    return array.onDevice() ? onDevice(scratch_->data(), rows_) : ArrayView<T>(hostScratch);
  };
  const auto columnOf = [&]<class E>(ArrayView<E> array, Layout layout, std::size_t column) {
    return ArrayView<E>(array.data() + column * layout.column_stride, extentOf(rows_, layout.row_stride),
                        array.onDevice());
  };

  std::unique_lock lock(mutex_, std::defer_lock);
  if ((bStrided && b.onDevice()) || (xStrided && x.onDevice())) lock.lock();
  const Copies* bCopies = bStrided && b.onDevice() ? &copiesFor(bLayout.row_stride) : nullptr;
  const Copies* xCopies = xStrided && x.onDevice() ? &copiesFor(xLayout.row_stride) : nullptr;

  if (lock) awaitTurn(stream);
  for (std::size_t column = 0; column < columns; ++column) {
    const ArrayView<const T> from = columnOf(b, bLayout, column);
    const ArrayView<T> to = columnOf(x, xLayout, column);
    if (bCopies)
      bCopies->toScratch.run(stream, from, scratchBeside(b));
    else if (bStrided)
      copyOnHost(rows_, from.data(), bLayout.row_stride, hostScratch.data(), 1);
    plan.run(stream, bStrided ? ArrayView<const T>(scratchBeside(b)) : from, xStrided ? scratchBeside(x) : to);
    if (xCopies)
      xCopies->fromScratch.run(stream, scratchBeside(x), to);
    else if (xStrided)
      copyOnHost(rows_, hostScratch.data(), 1, to.data(), xLayout.row_stride);
  }
  if (lock) awaitTurn(stream);
}

/// Runs of one plan take turns on the device. So a trivial run before and after each use of the scratch keeps other
/// streams out of it, without making the host wait.
template <MatrixValue T>
void StridedColumns<T>::awaitTurn(Stream stream) {
  turn_->run(stream, onDevice(scratch_->data() + rows_, 1), onDevice(scratch_->data() + rows_ + 1, 1));
}

template <MatrixValue T>
void StridedColumns<T>::prepare(std::size_t stride) {
  const std::scoped_lock lock(mutex_);
  if (rows_ > 1 && stride != 1) copiesFor(stride);
}

template <MatrixValue T>
std::size_t StridedColumns<T>::bytes() const {
  const std::scoped_lock lock(mutex_);
  std::size_t total = (scratch_ ? scratch_->size() * sizeof(T) : 0) + (turn_ ? turn_->bytes() : 0);
  for (const auto& [stride, copies] : copies_) total += copies.toScratch.bytes() + copies.fromScratch.bytes();
  return total;
}

template <MatrixValue T>
auto StridedColumns<T>::copiesFor(std::size_t stride) -> const Copies& {
  if (const auto known = copies_.find(stride); known != copies_.end()) return known->second;
  if (!scratch_) scratch_.emplace(device_, rows_ + 2);
  if (!turn_) turn_ = planCopy(1, 1, 1);
  return copies_.emplace(stride, Copies{planCopy(rows_, stride, 1), planCopy(rows_, 1, stride)}).first->second;
}

template <MatrixValue T>
auto StridedColumns<T>::planCopy(std::size_t count, std::size_t fromStride, std::size_t toStride) const -> CopyPlan {
  // With a constant stride the writes are proven apart, so the plan needs no graph.
  const auto copy = parallel(
      [step = static_cast<std::int64_t>(toStride)](const In<T>& from, const Int& fromStride, const Out<T>& to,
                                                   const Int& count) {
        loop("i", 0, count, [&](const Int& i) { to[i * step] = from[i * fromStride]; });
      },
      {.form = Form::Direct, .device = device_});
  return copy.plan(ofSize<const T>(extentOf(count, fromStride)), fromStride, ofSize<T>(extentOf(count, toStride)),
                   count);
}

#define LCD_INSTANTIATE(T) template class StridedColumns<T>;
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE)

}  // namespace lcd::solvers
