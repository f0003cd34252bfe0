#pragma once

#include <gmock/gmock.h>

#include "test_support/occurrences.h"
#include "test_support/sample_loops.h"

namespace lcd {

inline void PrintTo(const Schedule& schedule, std::ostream* out) { *out << toString(schedule); }

inline void PrintTo(const GraphStatistics& graph, std::ostream* out) {
  *out << graph.tasks << " tasks, " << graph.edges << " edges, " << graph.levels << " levels, widest "
       << graph.widest_level;
}

namespace test {

using namespace sample;
using testing::AllOf, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty, testing::Not;

/// `options`, for a GPU that need not be present.
inline Options onGpu(Options options = {}, const std::string& arch = {}) {
  options.device = Device::described(Target::Cuda, arch);
  return options;
}

inline auto refusedWith(const std::string& text) { return testing::ThrowsMessage<InputError>(HasSubstr(text)); }

/// How reports name a line of the calling file.
inline std::string lineAt(int line, std::source_location caller = std::source_location::current()) {
  return caller.file_name() + (":" + std::to_string(line));
}

}  // namespace test
}  // namespace lcd
