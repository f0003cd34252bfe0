#pragma once

#include <cstdint>
#include <vector>

namespace lcd::dag {

/// What is known of a loop of the parallel form from its bounds and its arrays' shapes, without reading an element.
struct NestShape {
  enum class Kind : std::uint8_t { Map, Reduction, Scan };
  Kind kind = Kind::Map;
  /// Of the perfectly nested loops, outermost first. A task is one iteration of the last.
  std::vector<std::int64_t> extents;
  std::int64_t tasks = 1;
  /// Those loops by how far they move through memory, the longest steps first.
  std::vector<int> order;
  /// For each access, whether its index is certain to be in range.
  std::vector<bool> inRange;
  /// Whether task numbers and indices fit in 31 bits, with room to spare.
  bool narrow = true;

  /// The values that a reduction or scan hands from thread to thread.
  int fields = 0;
  /// Those, or the most that an inner loop has.
  int mostFields = 0;
  /// What a task loads and stores outside its inner loops.
  int bytes = 0;
  bool hasInnerLoops = false;
  /// How deep the inner loops are nested whose iterations threads can share out: 0, 1 or 2.
  int sharedDepth = 0;
  /// An estimate of the inner iterations of a task.
  std::int64_t innerTrips = 1;
  /// Whether tasks may differ in those, and a long one can be given up and run again by a whole block.
  bool mayDeferTasks = false;
  /// Whether the kernel can also run the statements just before the loop, and those just after it.
  bool takesPrevious = false;
  bool takesNext = false;
};

}  // namespace lcd::dag
