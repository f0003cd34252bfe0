#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lcd/sparse_matrix.h"

namespace lcd {

/// Ways to renumber the unknowns of a square matrix. All but `Colamd` look at the pattern of A + A^T.
enum class Ordering : std::uint8_t {
  Natural,
  /// Approximate minimum degree: little fill in a Cholesky factor.
  Amd,
  /// Little fill in LU factors, whichever rows are the pivots.
  Colamd,
  /// A narrow band.
  ReverseCuthillMcKee,
  /// Unknowns of one greedy colour come together, so a triangle has as many levels as there are colours.
  Multicolor,
  Random,
};

inline constexpr Ordering kOrderings[]{Ordering::Natural,    Ordering::Amd,
                                       Ordering::Colamd,     Ordering::ReverseCuthillMcKee,
                                       Ordering::Multicolor, Ordering::Random};

/// "natural", "amd", "colamd", "rcm", "multicolor" or "random".
[[nodiscard]] std::string_view nameOf(Ordering ordering);

/// Element k is the unknown that comes k-th. `seed` picks among random orders.
template <class I>
[[nodiscard]] std::vector<I> orderOf(const PatternView<I>& pattern, Ordering ordering, std::uint64_t seed = 0);

/// The canonical matrix whose entry (i, j) is that at (order[i], order[j]).
template <class T, class I>
[[nodiscard]] SparseMatrix<T, I> permuted(const SparseMatrix<T, I>& matrix, const std::vector<I>& order);

/// Element k is where k stands in `order`. An InputError unless that holds each of its positions once.
template <class I>
[[nodiscard]] std::vector<I> inverseOf(const std::vector<I>& order);

}  // namespace lcd
