#include "solvers/iteration.h"

namespace lcd::solvers {
namespace {

constexpr int kRho = 0;
constexpr int kAlpha = 1;
constexpr int kBeta = 2;
constexpr int kOmega = 3;

template <class T>
void startBiCg(const Control<T>& c, In<T> r, Out<T> shadow, Out<T> p) {
  Var rho = 0.0;
  forEachElement(r, [&](Int i) {
    shadow[i] = r[i];
    p[i] = r[i];
    rho += squared(r[i]);
  });
  c.scalars[kRho] = rho;
}

template <class T>
void advanceByAlpha(const Control<T>& c, In<T> shadow, In<T> y, In<T> v, Out<T> x, Out<T> r) {
  Var<Wide<T>> sum;
  forEachElement(v, [&](Int i) { sum += conjugateTimes(shadow[i], v[i]); });
  c.stopUnlessDivisor(sum);
  c.scalars[kAlpha] = c.scalars[kRho] / sum;
  const Var squaredResidual = advance(c, kAlpha, y, v, x, r);
  when(c.isSmallEnough(c.relative(squaredResidual)), [&] { c.finishStep(squaredResidual); });
}

template <class T>
void findOmega(const Control<T>& c, In<T> t, In<T> r) {
  Var<Wide<T>> projection;
  Var squaredT = 0.0;
  forEachElement(t, [&](Int i) {
    projection += conjugateTimes(t[i], r[i]);
    squaredT += squared(t[i]);
  });
  c.stopUnlessDivisor(squaredT);
  c.scalars[kOmega] = projection / squaredT;
}

template <class T>
void advanceByOmega(const Control<T>& c, In<T> shadow, In<T> y, In<T> t, In<T> v, Out<T> x, Out<T> r, Out<T> p) {
  findOmega<T>(c, t, r);
  Var<Wide<T>> rho;
  c.finishStep(advance(c, kOmega, y, t, x, r,
                       [&](const Int& i, const Var<T>& rest) { rho += conjugateTimes(shadow[i], rest); }));
  c.stopUnlessDivisor(rho);
  c.stopUnlessDivisor(c.scalars[kOmega]);
  c.scalars[kBeta] = rho / c.scalars[kRho] * (c.scalars[kAlpha] / c.scalars[kOmega]);
  c.scalars[kRho] = rho;
  forEachElement(v, [&](Int i) { p[i] = r[i] + c.scalar(kBeta) * (p[i] - c.scalar(kOmega) * v[i]); });
}

}  // namespace

template <class T>
Cycle biCgStab(Workspace<T>& work) {
  const ArrayView<T> r = work.residual;
  const ArrayView<T> shadow = work.vector();
  const ArrayView<T> p = work.vector();
  const ArrayView<T> v = work.vector();
  const ArrayView<T> t = work.vector();
  // Holds M^-1 p, and then M^-1 r.
  const ArrayView<T> y = work.vector();
  const Enqueue firstHalf = work.template bind<advanceByAlpha<T>>(shadow, y, v, work.correction, r);
  const Enqueue secondHalf = work.template bind<advanceByOmega<T>>(shadow, y, t, v, work.correction, r, p);
  const auto step = [=, &work](Stream stream, std::int64_t) {
    work.precondition(stream, p, y);
    work.multiply(stream, y, v);
    firstHalf(stream);
    work.precondition(stream, r, y);
    work.multiply(stream, y, t);
    secondHalf(stream);
  };
  return {work.template bind<startBiCg<T>>(r, shadow, p), step};
}

#define LCD_INSTANTIATE(T) template Cycle biCgStab(Workspace<T>&);
LCD_FOR_EACH_VALUE(LCD_INSTANTIATE)

}  // namespace lcd::solvers
