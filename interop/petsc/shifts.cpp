#include "interop/petsc/shifts.h"

#include <algorithm>
#include <cmath>

namespace lcd::petsc {
namespace {

/// As many as PETSc takes, so that both end at the same shift.
constexpr int kBisections = 5;
/// Each costs a factorization.
constexpr int kMostShifts = 100;

class ShiftSearch {
 public:
  ShiftSearch(const LocalMatrix& matrix, const Settings& settings,
              const std::function<void(std::span<const PetscScalar>)>& factorize,
              const std::function<Factors()>& factors)
      : matrix_(matrix), settings_(settings), factorize_(factorize), factors_(factors) {}

  void run() {
    if (attempt(matrix_.values)) return;
    shifted_.assign(matrix_.values.begin(), matrix_.values.end());
    const MatFactorShiftType type = settings_.shiftType();
    if (!(type == MAT_SHIFT_NONZERO ? byDoubling() : type == MAT_SHIFT_INBLOCKS ? rowByRow() : byBisection()))
      throw LoopFailure("no shift mends the pivot at row", badRow_, {});
  }

 private:
  bool byDoubling() {
    for (int doublings = 0; doublings < kMostShifts; ++doublings)
      if (attemptWith(std::ldexp(settings_.shiftAmount, doublings))) return true;
    return false;
  }

  bool rowByRow() {
    for (int shifts = 0; shifts < kMostShifts && badRow_ >= firstUnmended_; ++shifts) {
      shifted_[diagonalOf(badRow_)] += settings_.shiftAmount;
      firstUnmended_ = badRow_ + 1;
      if (attempt(shifted_)) return true;
    }
    return false;
  }

  /// Between no shift and one that makes the matrix diagonally dominant. ICC takes the first that works.
  bool byBisection() {
    const PetscReal ample = 1.1 * std::max(settings_.zeroPivot, largestDeficit());
    PetscReal low = 0, high = 1;
    for (int step = 1; step <= kBisections; ++step) {
      const PetscReal middle = (low + high) / 2;
      const bool works = attemptWith(middle * ample);
      if (works && (settings_.kind == Kind::Icc || step == kBisections)) return true;
      (works ? high : low) = middle;
    }
    return attemptWith(high * ample);
  }

  /// By how much the rest of a row outweighs its diagonal entry.
  [[nodiscard]] PetscReal largestDeficit() const {
    PetscReal largest = 0;
    for (PetscInt row = 0; row < matrix_.blockRows(); ++row) {
      PetscReal deficit = 0;
      for (PetscInt p = matrix_.offsets[row]; p < matrix_.offsets[row + 1]; ++p)
        deficit += matrix_.indices[p] == row ? -std::real(matrix_.values[p]) : std::abs(matrix_.values[p]);
      largest = std::max(largest, deficit);
    }
    return largest;
  }

  [[nodiscard]] std::size_t diagonalOf(std::int64_t row) const {
    const auto first = matrix_.indices.begin();
    return std::lower_bound(first + matrix_.offsets[row], first + matrix_.offsets[row + 1], row) - first;
  }

  bool attemptWith(PetscReal shift) {
    for (PetscInt row = 0; row < matrix_.blockRows(); ++row) {
      const std::size_t diagonal = diagonalOf(row);
      shifted_[diagonal] = matrix_.values[diagonal] + shift;
    }
    return attempt(shifted_);
  }

  bool attempt(std::span<const PetscScalar> values) {
    try {
      factorize_(values);
    } catch (const LoopFailure& failure) {
      badRow_ = failure.index();
      return false;
    }
    return settings_.usesCholesky() || hasLargePivots(factors_());
  }

  bool hasLargePivots(const Factors& lu) {
    const MatFactorShiftType type = settings_.shiftType();
    for (badRow_ = firstUnmended_; badRow_ < lu.rows; ++badRow_) {
      const PetscScalar pivot = lu.values[diagonalOf(badRow_)];
      PetscReal rest = 0;
      for (PetscInt p = lu.offsets[badRow_]; p < lu.offsets[badRow_ + 1]; ++p)
        if (lu.indices[p] != badRow_) rest += std::abs(lu.values[p]);
      const PetscReal size = type == MAT_SHIFT_POSITIVE_DEFINITE ? std::real(pivot) : std::abs(pivot);
      if (size <= settings_.zeroPivot * (type == MAT_SHIFT_INBLOCKS ? 1 : rest)) return false;
    }
    return true;
  }

  const LocalMatrix& matrix_;
  const Settings& settings_;
  const std::function<void(std::span<const PetscScalar>)>& factorize_;
  const std::function<Factors()>& factors_;
  std::vector<PetscScalar> shifted_;
  std::int64_t badRow_ = 0;
  std::int64_t firstUnmended_ = 0;
};

}  // namespace

void factorizeWithShifts(const LocalMatrix& matrix, const Settings& settings,
                         const std::function<void(std::span<const PetscScalar>)>& factorize,
                         const std::function<Factors()>& factors) {
  if (settings.shiftType() == MAT_SHIFT_NONE || matrix.blockSize > 1) return factorize(matrix.values);
  ShiftSearch(matrix, settings, factorize, factors).run();
}

}  // namespace lcd::petsc
