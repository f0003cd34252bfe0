#include "solvers/iteration.h"

namespace lcd::solvers {
namespace {

constexpr int kRho = 0;
constexpr int kAlpha = 1;
constexpr int kBeta = 2;

template <class T>
void startCg(const Control<T>& c, Out<T> p) {
  forEachElement<T>(p, [&](Int i) { p[i] = T{}; });
  c.scalars[kRho] = 1.0;
}

/// u^H v, where v is u times a matrix that should be positive definite.
template <class T>
Var<double> energy(const Control<T>& c, const In<T>& u, const In<T>& v) {
  Var sum = 0.0;
  forEachElement(u, [&](Int i) { sum += real(conjugateTimes(u[i], v[i])); });
  c.stopIf(!isfinite(sum), Outcome::Diverged);
  c.stopIf(sum <= 0, Outcome::NotPositiveDefinite);
  return sum;
}

template <class T>
void turnCg(const Control<T>& c, In<T> r, In<T> z, Out<T> p) {
  const Var rho = energy(c, r, z);
  c.scalars[kBeta] = rho / real(c.scalars[kRho]);
  c.scalars[kRho] = rho;
  forEachElement(z, [&](Int i) { p[i] = z[i] + c.scalar(kBeta) * p[i]; });
}

template <class T>
void advanceCg(const Control<T>& c, In<T> p, In<T> q, Out<T> x, Out<T> r) {
  const Var curvature = energy(c, p, q);
  c.scalars[kAlpha] = real(c.scalars[kRho]) / curvature;
  c.finishStep(advance(c, kAlpha, p, q, x, r));
}

}  // namespace

template <class T>
Cycle conjugateGradients(Workspace<T>& work) {
  const ArrayView<T> r = work.residual;
  const ArrayView<T> p = work.vector();
  // Holds M^-1 r, and then A p.
  const ArrayView<T> q = work.vector();
  const Enqueue turn = work.template bind<turnCg<T>>(r, q, p);
  const Enqueue moveOn = work.template bind<advanceCg<T>>(p, q, work.correction, r);
  const auto step = [=, &work](Stream stream, std::int64_t) {
    work.precondition(stream, r, q);
    turn(stream);
    work.multiply(stream, p, q);
    moveOn(stream);
  };
  return {work.template bind<startCg<T>>(p), step};
}

#define LCD_INSTANTIATE(T) template Cycle conjugateGradients(Workspace<T>&);
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE)

}  // namespace lcd::solvers
