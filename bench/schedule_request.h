#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "lcd/options.h"

namespace lcd::bench {

/// The fields of a schedule that can be forced, by their column names.
inline constexpr std::array<std::string_view, 10> kScheduleFields{"form",   "mode", "protocol", "tiling",  "threads",
                                                                  "unroll", "tail", "lanes",    "staging", "by_level"};

/// Text by field name.
using Fields = std::map<std::string, std::string, std::less<>>;

/// What the built-in scheduler proposes for one problem. Proposing costs several plans' time, so it is done once for
/// each form, mode and protocol.
class Proposals {
 public:
  [[nodiscard]] Schedule get(const Schedule& outline, const SchedulingProblem& problem);

 private:
  std::mutex mutex_;
  std::map<std::tuple<Form, ExecutionMode, DependenceProtocol>, Schedule> known_;
};

/// The fields to force. The built-in scheduler picks the others.
class ScheduleRequest {
 public:
  /// Every combination of the comma-separated `lists`, where "auto", "-" and nothing leave a field free. Fields that
  /// mean nothing in a combination's form or mode are dropped, and so are repeats.
  static std::vector<ScheduleRequest> crossProduct(const Fields& lists);

  [[nodiscard]] const Fields& fields() const { return fields_; }
  /// `options`, with a scheduler that grants the request.
  [[nodiscard]] Options applyTo(Options options, Proposals& proposals) const;

  bool operator==(const ScheduleRequest&) const = default;

 private:
  Fields fields_;
};

/// Appends those of `more` that force something and are not there yet.
void appendNew(std::vector<ScheduleRequest>& requests, const std::vector<ScheduleRequest>& more);

/// The fields that apply to `schedule`, spelt as in a request.
Fields fieldsOf(const Schedule& schedule);

/// Requests by matrix name, from a tab-separated file with a header. The name `*` stands for every matrix.
std::map<std::string, std::vector<ScheduleRequest>> readSchedules(const std::string& path);

}  // namespace lcd::bench
