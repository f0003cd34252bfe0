// Matrices of over 2^31 entries, nearly all of them explicit zeros that take no memory.

#include <sys/mman.h>

#include <system_error>

#include "e2e_tests/solver_examples.h"
#include "lcd/parallel.h"

namespace lcd::test::examples {
namespace {

constexpr std::int64_t kZeros = std::int64_t{1} << 31;

/// `kZeros` zeros and then `tail`. Pages that are only read all share one.
template <class T>
class AfterZeros {
 public:
  explicit AfterZeros(const std::vector<T>& tail) : size_(kZeros + tail.size()) {
    memory_ = mmap(nullptr, bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    madvise(memory_, bytes(), MADV_HUGEPAGE);
    std::ranges::copy(tail, static_cast<T*>(memory_) + kZeros);
  }
  AfterZeros(const AfterZeros&) = delete;
  AfterZeros& operator=(const AfterZeros&) = delete;
  ~AfterZeros() { munmap(memory_, bytes()); }

  [[nodiscard]] ArrayView<const T> view() const { return {static_cast<const T*>(memory_), size_, false}; }

 private:
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  std::size_t size_;
  void* memory_;
};

void solveRows(Indices64 Ap, Indices Ai, Fixed<float> Ax, Out<float> x) {
  loop("i", 0, x.size(), [&](Int i) {
    Var sum = x[i];
    loop("j", Ap[i], Ap[i + 1] - 1, [&](Int j) { sum -= Ax[j] * x[Ai[j]]; });
    x[i] = sum / Ax[Ap[i + 1] - 1];
  });
}

class WideIndices : public OnEveryTarget {
 protected:
  /// Solves the base, whose first row starts that many zeros early.
  [[nodiscard]] std::vector<float> solved(std::int64_t zerosInFirstRow, const Options& options) const {
    std::vector<std::int64_t> offsets(base_.offsets.begin(), base_.offsets.end());
    for (std::int64_t& offset : offsets) offset += kZeros;
    offsets.front() -= zerosInFirstRow;
    std::vector<float> x(kBaseB.begin(), kBaseB.end());
    parallel(solveRows, options)(offsets, indices_.view(), values_.view(), x);
    return x;
  }

  const SparseMatrix<float> base_ = baseLower<float>();
  const AfterZeros<std::int32_t> indices_{base_.indices};
  const AfterZeros<float> values_{base_.values};
};

TEST_P(WideIndices, OverTwoToTheThirtyOneEntriesGiveTheRightResult) {
  LCD_SKIP_IF_SIMULATED();
  // One warp would take minutes over such a row, so a GPU gets only its end.
  const std::int64_t zeros = GetParam() == Target::Cpu ? kZeros : 1000;
  try {
    EXPECT_THAT(solved(zeros, onTarget()), testing::ElementsAre(1, 2, 3));
  } catch (const DeviceError& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("out of memory"));
    GTEST_SKIP() << "the device has no 18 GB free";
  }
}

TEST_P(WideIndices, ThePackedFormRefusesThatSize) {
  EXPECT_THAT([&] { return solved(kZeros, onTarget({.form = Form::Packed})); },
              throwsWith<InputError>("over 2^30 elements"));
}

TEST_P(WideIndices, ThirtyTwoBitOffsetsRefuseThatSize) {
  const MatrixView<float> matrix(3, 3, Storage::Csr, base_.offsets, indices_.view(), values_.view());
  EXPECT_THAT([&] { TriangularSolver(matrix, {}, onTarget()); }, throwsWith<InputError>("needs 64-bit indices"));
}

LCD_TEST_ON_EVERY_TARGET(WideIndices);

}  // namespace
}  // namespace lcd::test::examples
