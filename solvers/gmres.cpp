// Restarted GMRES, with modified Gram-Schmidt and Givens rotations.

#include "solvers/iteration.h"

namespace lcd::solvers {
namespace {

/// The part of w along the last basis vector that it was compared with, which is still to be taken off.
constexpr int kPart = 0;
constexpr int kLength = 1;

/// `g` is the right-hand side of the least-squares problem.
template <class T>
void startGmres(const Control<T>& c, In<T> r, Out<T> first, Out<Wide<T>> g) {
  const auto length = [&] { return c.status[kFirstResidual] * sqrt(c.status[kSquaredB]); };
  forEachElement(r, [&](Int i) { first[i] = Var<T>(r[i] / length()); });
  g[0] = length();
  c.scalars[kPart] = 0.0;
}

template <class T>
void orthogonalize(const Control<T>& c, In<T> previous, In<T> next, Out<T> w, Out<Wide<T>> entry) {
  Var<Wide<T>> part;
  forEachElement(next, [&](Int i) {
    const Var<T> rest = w[i] - c.scalar(kPart) * previous[i];
    w[i] = rest;
    part += conjugateTimes(next[i], rest);
  });
  c.scalars[kPart] = part;
  entry[0] = part;
}

template <class T>
void measureRest(const Control<T>& c, In<T> previous, Out<T> w) {
  Var sum = 0.0;
  forEachElement(previous, [&](Int i) {
    const Var<T> rest = w[i] - c.scalar(kPart) * previous[i];
    w[i] = rest;
    sum += squared(rest);
  });
  c.scalars[kPart] = 0.0;
  c.scalars[kLength] = sqrt(sum);
}

template <class T>
void normalizeRest(const Control<T>& c, Out<T> w) {
  forEachElement<T>(w, [&](Int i) { w[i] /= real(c.scalar(kLength)); });
}

/// Makes column j of the Hessenberg matrix one of a triangle. Rotation k is [conj(cosine), sine; -sine, cosine].
template <class T>
void rotateColumn(const Control<T>& c, LiveInt j, Out<Wide<T>> column, Out<Wide<T>> cosines, Out<double> sines,
                  Out<Wide<T>> g) {
  Var<Wide<T>> top = column[0];
  loop("k", 0, j, [&](Int k) {
    const Var<Wide<T>> bottom = column[k + 1];
    column[k] = conj(cosines[k]) * top + sines[k] * bottom;
    top = cosines[k] * bottom - sines[k] * top;
  });
  const Var below = real(c.scalars[kLength]);
  const Var diagonal = hypot(abs(top), below);
  c.stopUnlessDivisor(diagonal);
  when(c.running(), [&] {
    column[j] = diagonal;
    cosines[j] = top / diagonal;
    sines[j] = below / diagonal;
    g[j + 1] = -sines[j] * g[j];
    g[j] *= conj(cosines[j]);
    c.finishStep(norm(g[j + 1]));
  });
}

/// Turns `g` into the weights of the basis vectors.
template <class T>
void findWeights(const Control<T>&, LiveInt steps, In<Wide<T>> triangle, Out<Wide<T>> g) {
  loop("j", steps - 1, -1, -1, [&](Int j) {
    const Int column = j * g.size();
    g[j] /= triangle[column + j];
    loop("k", 0, j, [&](Int k) { g[k] -= triangle[column + k] * g[j]; });
  });
}

template <class T>
void combineBasis(const Control<T>&, LiveInt steps, In<T> basis, In<Wide<T>> weights, Out<T> combination) {
  forEachElement<T>(combination, [&](Int i) {
    Var<T> sum;
    loop("j", 0, steps, [&](Int j) { sum += Var<T>(weights[j]) * basis[j * combination.size() + i]; });
    combination[i] = sum;
  });
}

}  // namespace

template <class T>
Cycle gmres(Workspace<T>& work, int restart) {
  const std::size_t steps = std::min<std::size_t>(restart, work.size);
  const std::size_t height = steps + 1;
  const auto basis = work.array(height * work.size);
  const auto triangle = work.template array<Wide<T>>(steps * height);
  const auto cosines = work.template array<Wide<T>>(steps);
  const auto sines = work.template array<double>(steps);
  const auto g = work.template array<Wide<T>>(height);
  const auto v = [=, size = work.size](std::int64_t j) { return onDevice(basis.data() + j * size, size); };
  const auto entries = [=](std::int64_t row, std::int64_t j, std::size_t count) {
    return onDevice(triangle.data() + j * height + row, count);
  };
  // The residual is not needed once it is the first basis vector.
  const ArrayView<T> scratch = work.residual;

  const auto compare = work.template plan<orthogonalize<T>>(v(0), v(0), v(1), entries(0, 0, 1));
  const auto measure = work.template plan<measureRest<T>>(v(0), v(1));
  const auto normalize = work.template plan<normalizeRest<T>>(v(1));
  const auto rotate = work.template plan<rotateColumn<T>>(0, entries(0, 0, height), cosines, sines, g);
  const auto weigh = work.template plan<findWeights<T>>(0, triangle, g);
  const auto combine = work.template plan<combineBasis<T>>(0, basis, g, scratch);
  const auto step = [=, &work](Stream stream, std::int64_t j) {
    const ArrayView<T> w = v(j + 1);
    work.precondition(stream, v(j), scratch);
    work.multiply(stream, scratch, w);
    for (std::int64_t k = 0; k <= j; ++k)
      compare(stream, v(std::max<std::int64_t>(k - 1, 0)), v(k), w, entries(k, j, 1));
    measure(stream, v(j), w);
    normalize(stream, w);
    rotate(stream, j, entries(0, j, height), cosines, sines, g);
  };
  const auto finish = [=, &work](Stream stream, std::int64_t taken) {
    weigh(stream, taken, triangle, g);
    combine(stream, taken, basis, g, scratch);
    work.precondition(stream, scratch, work.correction);
  };
  return {work.template bind<startGmres<T>>(work.residual, v(0), g), step, finish, static_cast<std::int64_t>(steps)};
}

#define LCD_INSTANTIATE(T) template Cycle gmres(Workspace<T>&, int);
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE)

}  // namespace lcd::solvers
