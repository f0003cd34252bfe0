#include "lcd/ordering.h"

#include <amd.h>
#include <colamd.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "lcd/matrix_operations.h"
#include "matrices/segments.h"
#include "matrices/value_types.h"

namespace lcd {
namespace {

using namespace matrices;

/// SuiteSparse's wide index.
using Vertex = std::int64_t;
using Order = std::vector<Vertex>;
/// Its values mean nothing.
using Graph = SparseMatrix<float, Vertex>;

/// The pattern by columns; with `mirrored`, that of A + A^T.
template <class I>
Graph graphOf(const PatternView<I>& pattern, bool mirrored) {
  Graph graph = scatterEntries<float, Vertex>(pattern.rows, pattern.cols, Storage::Csc, [&](const auto& emit) {
    for (Vertex segment = 0; segment < pattern.rows; ++segment) {
      for (const Vertex index : pattern.segment(segment)) {
        if (mirrored || pattern.storage == Storage::Csr) emit(segment, index, 0);
        if (mirrored || pattern.storage == Storage::Csc) emit(index, segment, 0);
      }
    }
  });
  canonicalize(graph);
  return graph;
}

Order naturalOrder(Vertex size) {
  Order order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order amdOrder(const Graph& graph) {
  Order order = naturalOrder(graph.rows);
  if (graph.entries() > 0 &&
      amd_l_order(graph.rows, graph.offsets.data(), graph.indices.data(), order.data(), nullptr, nullptr) != AMD_OK)
    throw DeviceError("too little memory for the AMD ordering");
  return order;
}

Order colamdOrder(Graph graph) {
  graph.indices.resize(colamd_l_recommended(graph.entries(), graph.rows, graph.cols));
  std::array<Vertex, COLAMD_STATS> statistics{};
  if (!colamd_l(graph.rows, graph.cols, graph.entries(), graph.indices.data(), graph.offsets.data(), nullptr,
                statistics.data()))
    throw InternalError(fmt::format("COLAMD failed with status {}", statistics[COLAMD_STATUS]));
  graph.offsets.pop_back();
  return std::move(graph.offsets);
}

Order reverseCuthillMcKeeOrder(const PatternView<Vertex>& graph) {
  // Each search starts where the one before it ended, which moves the start to the rim of its component.
  constexpr int kSearches = 3;
  const auto degreeOf = [&](Vertex v) { return graph.segment(v).size(); };
  Order order;
  std::vector<int> visits(graph.rows);
  for (Vertex first = 0; first < graph.rows; ++first) {
    if (visits[first] > 0) continue;
    const std::size_t begin = order.size();
    order.push_back(first);
    for (int search = 0; search < kSearches; ++search) {
      order[begin] = order.back();
      order.resize(begin + 1);
      ++visits[order[begin]];
      for (std::size_t next = begin; next < order.size(); ++next) {
        const std::size_t children = order.size();
        for (const Vertex neighbour : graph.segment(order[next]))
          if (std::exchange(visits[neighbour], search + 1) == search) order.push_back(neighbour);
        std::ranges::sort(std::span(order).subspan(children), {}, [&](Vertex v) { return std::pair(degreeOf(v), v); });
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

Order multicolorOrder(const PatternView<Vertex>& graph) {
  std::vector<Vertex> colors(graph.rows);
  // The last vertex that had a neighbour of each colour.
  std::vector<Vertex> takenFor(graph.rows, -1);
  for (Vertex v = 0; v < graph.rows; ++v) {
    for (const Vertex neighbour : graph.segment(v))
      if (neighbour < v) takenFor[colors[neighbour]] = v;
    while (takenFor[colors[v]] == v) ++colors[v];
  }
  Order order = naturalOrder(graph.rows);
  std::ranges::sort(order, {}, [&](Vertex v) { return std::pair(colors[v], v); });
  return order;
}

template <class I>
Order wideOrderOf(const PatternView<I>& pattern, Ordering ordering, std::uint64_t seed) {
  switch (ordering) {
    case Ordering::Amd: return amdOrder(graphOf(pattern, true));
    case Ordering::Colamd: return colamdOrder(graphOf(pattern, false));
    case Ordering::ReverseCuthillMcKee: return reverseCuthillMcKeeOrder(patternOf(graphOf(pattern, true)));
    case Ordering::Multicolor: return multicolorOrder(patternOf(graphOf(pattern, true)));
    case Ordering::Natural:
    case Ordering::Random: break;
  }
  Order order = naturalOrder(pattern.rows);
  if (ordering == Ordering::Random) std::ranges::shuffle(order, std::mt19937_64(seed));
  return order;
}

}  // namespace

std::string_view nameOf(Ordering ordering) {
  constexpr std::array kNames{"natural", "amd", "colamd", "rcm", "multicolor", "random"};
  return kNames.at(static_cast<std::size_t>(ordering));
}

template <class I>
std::vector<I> orderOf(const PatternView<I>& pattern, Ordering ordering, std::uint64_t seed) {
  if (pattern.rows != pattern.cols)
    throw InputError(fmt::format("cannot reorder a {} by {} matrix: it is not square", pattern.rows, pattern.cols));
  if (pattern.rows == 0) return {};
  validate(pattern, pattern.indices.size());
  const Order order = wideOrderOf(pattern, ordering, seed);
  return {order.begin(), order.end()};
}

template <class I>
std::vector<I> inverseOf(const std::vector<I>& order) {
  std::vector<I> inverse(order.size(), -1);
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (order[k] < 0 || std::cmp_greater_equal(order[k], order.size()) || inverse[order[k]] >= 0)
      throw InputError(fmt::format("element {} of the order is {}, which is out of range or repeated", k, order[k]));
    inverse[order[k]] = static_cast<I>(k);
  }
  return inverse;
}

template <class T, class I>
SparseMatrix<T, I> permuted(const SparseMatrix<T, I>& matrix, const std::vector<I>& order) {
  if (matrix.rows != matrix.cols || std::cmp_not_equal(order.size(), matrix.rows))
    throw InputError(
        fmt::format("an order of {} unknowns does not fit a {} by {} matrix", order.size(), matrix.rows, matrix.cols));
  const std::vector<I> places = inverseOf(order);
  auto result = gatherSegments<T>(matrix.rows, matrix.cols, matrix.storage, [&](I segment, const auto& emit) {
    forEachInSegment(matrix, order[segment], [&](I index, T value) { emit(places[index], value); });
  });
  canonicalize(result);
  return result;
}

#define LCD_INSTANTIATE_WITH(I)                                                    \
  template std::vector<I> orderOf(const PatternView<I>&, Ordering, std::uint64_t); \
  template std::vector<I> inverseOf(const std::vector<I>&);
LCD_INSTANTIATE_WITH(std::int32_t)
LCD_INSTANTIATE_WITH(std::int64_t)
#define LCD_INSTANTIATE(T, I) template SparseMatrix<T, I> permuted(const SparseMatrix<T, I>&, const std::vector<I>&);
LCD_FOR_EACH_VALUE_AND_INDEX(LCD_INSTANTIATE)

}  // namespace lcd
