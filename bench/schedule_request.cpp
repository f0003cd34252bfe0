#include "bench/schedule_request.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "bench/spelling.h"

namespace lcd::bench {
namespace {

int parseCount(const std::string& text) {
  int count = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (status != std::errc() || end != text.data() + text.size())
    throw InputError(fmt::format("'{}' is not a whole number", text));
  return count;
}

template <class Triple>
Triple parseTriple(const std::string& text, std::string_view spelling) {
  const std::vector<std::string> parts = split(text, 'x');
  if (parts.size() != 3) throw InputError(fmt::format("'{}' is not {}", text, spelling));
  return {parseCount(parts[0]), parseCount(parts[1]), parseCount(parts[2])};
}

Schedule overridden(Schedule schedule, const Fields& fields) {
  for (const auto& [field, text] : fields) {
    if (field == "form") schedule.form = fromSpelling<Form>(text);
    if (field == "mode") schedule.mode = fromSpelling<ExecutionMode>(text);
    if (field == "protocol") schedule.protocol = fromSpelling<DependenceProtocol>(text);
    if (field == "tiling") schedule.tiling = parseTriple<Tiling>(text, "SLABSxCROSSxCAPACITY");
    if (field == "staging") schedule.staging = parseTriple<Staging>(text, "CUTSxTERMSxPASSES");
    if (field == "threads") schedule.threads_per_block = parseCount(text);
    if (field == "unroll") schedule.unroll = parseCount(text);
    if (field == "tail") schedule.tail = parseCount(text);
    if (field == "lanes") schedule.lanes_per_task = parseCount(text);
    if (field == "by_level") schedule.by_level = parseCount(text) != 0;
  }
  return schedule;
}

/// The requested form, mode and protocol, or `Auto`. Throws if any field is misspelt.
Schedule outlineOf(const Fields& fields) {
  return overridden({.form = Form::Auto, .mode = ExecutionMode::Auto}, fields);
}

void dropMeaningless(Fields& fields) {
  const Schedule outline = outlineOf(fields);
  if (outline.mode == ExecutionMode::Wavefront) fields.erase("protocol");
  if (outline.form == Form::Packed || outline.form == Form::Staged)
    for (const char* field : {"lanes", "by_level"}) fields.erase(field);
  if (outline.form == Form::Packed || outline.form == Form::Direct) fields.erase("staging");
  if (outline.form == Form::Direct || outline.mode == ExecutionMode::Wavefront)
    for (const char* field : {"tiling", "tail"}) fields.erase(field);
}

class ForcedScheduler final : public Scheduler {
 public:
  ForcedScheduler(Fields fields, Proposals& proposals) : fields_(std::move(fields)), proposals_(proposals) {}

  [[nodiscard]] Schedule choose(const SchedulingProblem& problem) const override {
    Schedule schedule = overridden(proposals_.get(outlineOf(fields_), problem), fields_);
    schedule.reason = "forced";
    return schedule;
  }

 private:
  Fields fields_;
  Proposals& proposals_;
};

}  // namespace

Schedule Proposals::get(const Schedule& outline, const SchedulingProblem& problem) {
  const std::scoped_lock lock(mutex_);
  const std::tuple key{outline.form, outline.mode, outline.protocol};
  if (!known_.contains(key)) known_.emplace(key, problem.propose());
  return known_.at(key);
}

std::vector<ScheduleRequest> ScheduleRequest::crossProduct(const Fields& lists) {
  std::vector<ScheduleRequest> combinations(1);
  for (const std::string_view field : kScheduleFields) {
    const auto list = lists.find(field);
    if (list == lists.end()) continue;
    std::vector<ScheduleRequest> longer;
    for (const ScheduleRequest& shorter : combinations) {
      for (const std::string& text : split(list->second, ',')) {
        Fields& fields = longer.emplace_back(shorter).fields_;
        if (!text.empty() && text != "-" && text != "auto") fields.emplace(field, text);
      }
    }
    combinations = std::move(longer);
  }
  for (ScheduleRequest& request : combinations) dropMeaningless(request.fields_);
  std::vector<ScheduleRequest> requests;
  appendNew(requests, combinations);
  return requests;
}

Options ScheduleRequest::applyTo(Options options, Proposals& proposals) const {
  // As constraints, these make the proposal for the free fields fit them.
  const Schedule outline = outlineOf(fields_);
  options.form = outline.form;
  options.execution_mode = outline.mode;
  options.dependence_protocol = outline.protocol;
  options.scheduler = std::make_shared<ForcedScheduler>(fields_, proposals);
  return options;
}

void appendNew(std::vector<ScheduleRequest>& requests, const std::vector<ScheduleRequest>& more) {
  for (const ScheduleRequest& request : more)
    if (!request.fields().empty() && std::ranges::find(requests, request) == requests.end())
      requests.push_back(request);
}

Fields fieldsOf(const Schedule& schedule) {
  const Tiling& tiling = schedule.tiling;
  Fields fields{{"form", toString(schedule.form)},
                {"mode", toString(schedule.mode)},
                {"protocol", toString(schedule.protocol)},
                {"tiling", fmt::format("{}x{}x{}", tiling.slabs, tiling.cross_slabs, tiling.capacity)},
                {"threads", std::to_string(schedule.threads_per_block)},
                {"unroll", std::to_string(schedule.unroll)},
                {"tail", std::to_string(schedule.tail)},
                {"staging", fmt::format("{}x{}x{}", schedule.staging.cuts, schedule.staging.terms_per_hop,
                                        schedule.staging.passes)},
                {"lanes", std::to_string(schedule.lanes_per_task)},
                {"by_level", schedule.by_level ? "1" : "0"}};
  dropMeaningless(fields);
  return fields;
}

std::map<std::string, std::vector<ScheduleRequest>> readSchedules(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw InputError(fmt::format("cannot read {}", path));
  std::map<std::string, std::vector<ScheduleRequest>> requests;
  std::vector<std::string> header;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.empty() || line.starts_with('#')) continue;
    try {
      const std::vector<std::string> cells = split(line, '\t');
      if (header.empty()) {
        header = cells;
        if (header[0] != "matrix") throw InputError("the header must start with the column 'matrix'");
        for (std::size_t i = 1; i < header.size(); ++i)
          if (std::ranges::count(kScheduleFields, header[i]) == 0)
            throw InputError(fmt::format("column '{}' is not one of {}", header[i], fmt::join(kScheduleFields, ", ")));
        continue;
      }
      if (cells.size() > header.size()) throw InputError("more cells than the header has");
      Fields lists;
      for (std::size_t i = 1; i < cells.size(); ++i) lists[header[i]] = cells[i];
      appendNew(requests[cells[0]], ScheduleRequest::crossProduct(lists));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
  }
  return requests;
}

}  // namespace lcd::bench
