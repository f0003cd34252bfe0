#include "bench/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "lcd/output_file.h"

namespace lcd::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kColumns = "{:<24} {:<24} {:>10} {:>10} {:>7} {:>9} {:>15} {:>13} {:>7}  {}\n";
/// A plan may hold this much, however small its matrix.
constexpr std::size_t kFreeBytes = 256 << 20;

template <class... Cells>
void printLine(const Cells&... cells) {
  fmt::print(kColumns, cells...);
  std::fflush(stdout);
}

std::string fixed(double value, int digits = 1) {
  return std::isnan(value) ? "-" : fmt::format("{:.{}f}", value, digits);
}

double memoryRatioOf(const Row& row) {
  return static_cast<double>(row.lcd.bytes) / static_cast<double>(row.matrixBytes);
}

Json textOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// NaN is written as null.
void addSide(Json& json, const std::string& side, const Measurement& measurement) {
  json[side + "_us"] = measurement.microseconds;
  json[side + "_repeats"] = measurement.repeats;
  json[side + "_plan_us"] = measurement.planMicroseconds;
  json[side + "_bytes"] = measurement.bytes;
  json[side + "_error"] = measurement.error;
  if (measurement.iterations == 0) return;
  json[side + "_iterations"] = measurement.iterations;
  json[side + "_iteration_us"] = measurement.iterationMicroseconds;
}

Json toJson(const Row& row, const DeviceFacts& device) {
  Json json{{"op", row.op->name},
            {"variant", row.op->fullName()},
            {"target", toString(device.target)},
            {"device", device.name},
            {"cores", coreCount()},
            {"matrix", row.matrix},
            {"set", row.set},
            {"storage", nameOf(row.storage)},
            {"triangle", row.triangle ? Json(nameOf(*row.triangle)) : Json()},
            {"rows", row.rows},
            {"entries", row.entries},
            {"matrix_bytes", row.matrixBytes},
            {"normalized", row.normalized},
            {"failure", textOrNull(row.excluded ? "" : row.failure())},
            {"excluded", textOrNull(row.excluded ? row.failure() : "")},
            {"speedup", row.speedup()}};
  addSide(json, "lcd", row.lcd);
  json["form"] = row.lcd.schedule ? Json(toString(row.lcd.schedule->form)) : Json();
  json["schedule"] = row.lcd.schedule ? Json(toString(*row.lcd.schedule)) : Json();
  if (const auto& staged = row.lcd.stages)
    json["staging"] = {{"stages", staged->stages},
                       {"hops", staged->hops},
                       {"terms", staged->terms},
                       {"growth", staged->growth},
                       {"fell_back", staged->fell_back}};
  if (row.kept.schedule) {
    addSide(json, "kept", row.kept);
    json["kept_form"] = toString(row.kept.schedule->form);
  }
  json["baseline"] = textOrNull(row.baseline.name);
  addSide(json, "baseline", row.baseline.best);
  json["baseline_setting"] = textOrNull(row.baseline.best.setting);
  json["baseline_settings"] = Json::array();
  for (const Measurement& tried : row.baseline.settings)
    json["baseline_settings"].push_back(
        {{"name", tried.setting}, {"us", tried.microseconds}, {"failure", textOrNull(tried.failure)}});
  json["baseline_csr_us"] = row.csrBaselineMicroseconds;
  json["serial"] = textOrNull(row.serial.setting);
  json["serial_us"] = row.serial.microseconds;
  if (row.serial.iterations > 0) json["serial_iterations"] = row.serial.iterations;
  if (!row.rival.setting.empty()) {
    json["rival"] = row.rival.setting;
    addSide(json, "rival", row.rival);
  }
  return json;
}

/// Prints the geometric mean of `ratioOf(row)`, over the rows where it is a number.
void printMean(const std::vector<const Row*>& rows, std::string_view against,
               const std::function<double(const Row&)>& ratioOf) {
  double sum = 0;
  std::size_t count = 0;
  for (const Row* row : rows) {
    if (std::isnan(ratioOf(*row))) continue;
    sum += std::log(ratioOf(*row));
    ++count;
  }
  if (count == 0) return;
  fmt::print(" {:.2f}x {}{};", std::exp(sum / static_cast<double>(count)), against,
             count < rows.size() ? fmt::format(" (on {})", count) : "");
}

/// The schedule, or what went wrong.
std::string remarkOn(const Row& row) {
  if (const std::string failure = row.failure(); !failure.empty())
    return (row.excluded ? "excluded: " : "FAILED: ") + failure;
  const Measurement& base = row.baseline.best;
  std::string text = toString(*row.lcd.schedule);
  if (row.lcd.stages && row.lcd.stages->fell_back) text = "FELL BACK: " + text;
  if (row.kept.schedule)
    text = fmt::format("kept {}, {:.1f}/{:.1f} us each; {}", toString(row.kept.schedule->form),
                       row.kept.iterationMicroseconds, base.iterationMicroseconds, text);
  return row.lcd.iterations == 0 ? text
                                 : fmt::format("{}/{} iterations; {}", row.lcd.iterations, base.iterations, text);
}

/// `rows` have one operation and one set, and none has failed.
void printSummaryOf(const std::vector<const Row*>& rows) {
  const Row& first = *rows.front();
  fmt::print(":");
  printMean(rows, first.baseline.name, &Row::speedup);
  printMean(rows, "per iteration",
            [](const Row& row) { return row.baseline.best.iterationMicroseconds / row.kept.iterationMicroseconds; });
  printMean(rows, first.rival.setting, [](const Row& row) { return row.rival.microseconds / row.lcd.microseconds; });
  if (first.storage == Storage::Csc)
    printMean(rows, "its best of CSR and CSC", [](const Row& row) {
      return std::fmin(row.baseline.best.microseconds, row.csrBaselineMicroseconds) / row.lcd.microseconds;
    });
  if (first.serial.setting != first.baseline.name)
    printMean(rows, first.serial.setting + " on one core",
              [](const Row& row) { return row.serial.microseconds / row.lcd.microseconds; });
  const Row& worst = *std::ranges::min(rows, {}, &Row::speedup);
  fmt::print(" worst {:.2f}x ({})", worst.speedup(), worst.matrix);

  std::map<std::string, int> forms;
  std::vector<std::string> normalized;
  std::vector<std::string> fellBack;
  for (const Row* row : rows) {
    ++forms[toString(row->lcd.schedule->form)];
    if (row->lcd.stages && row->lcd.stages->fell_back) fellBack.push_back(row->matrix);
    if (row->normalized) normalized.push_back(row->matrix);
  }
  fmt::print("\n   ");
  for (const auto& [form, count] : forms) fmt::print(" {} {};", count, form);
  const Row& fattest = *std::ranges::max(
      rows, {}, [](const Row* row) { return std::pair(row->lcd.bytes > kFreeBytes, memoryRatioOf(*row)); });
  fmt::print(" plans up to {:.1f}x the matrix ({}, {:.0f} MB)", memoryRatioOf(fattest), fattest.matrix,
             static_cast<double>(fattest.lcd.bytes) / 1e6);
  if (!fellBack.empty()) fmt::print("; stages fell back: {}", fmt::join(fellBack, " "));
  if (normalized.size() == rows.size()) normalized = {"all"};
  if (!normalized.empty()) fmt::print("; normalised: {}", fmt::join(normalized, " "));
}

}  // namespace

void Row::describe(const Problem& problem) {
  const Matrix& a = problem.matrix;
  storage = a.storage;
  triangle = problem.triangle;
  normalized = problem.normalized;
  rows = a.rows;
  entries = a.entries();
  matrixBytes =
      std::span(a.offsets).size_bytes() + std::span(a.indices).size_bytes() + std::span(a.values).size_bytes();
}

std::string Row::failure() const {
  if (!setupFailure.empty()) return setupFailure;
  std::string text = lcd.ok() && kept.ok() ? "" : "lcd: " + (lcd.ok() ? kept : lcd).failure;
  if (!baseline.best.ok()) text += (text.empty() ? "" : "; ") + baseline.name + ": " + baseline.best.failure;
  return text;
}

Report::Report(DeviceFacts device, std::string jsonPath) : device_(std::move(device)), jsonPath_(std::move(jsonPath)) {
  // A path that cannot be written should not cost a whole run.
  if (!jsonPath_.empty()) const OutputFile probe(jsonPath_);
  fmt::print("{} ({}), {} CPU threads. Times are in us; * marks normalised values; a/b is lcd/baseline.\n",
             device_.name, toString(device_.target), coreCount());
  printLine("matrix", "operation", "lcd", "baseline", "speedup", "one core", "plan ms", "memory MB", "/matrix",
            "schedule");
}

void Report::add(Row row) {
  const Measurement& lcd = row.lcd;
  const Measurement& base = row.baseline.best;
  const auto megabytes = [](const Measurement& side) { return fixed(static_cast<double>(side.bytes) / 1e6); };
  printLine(row.matrix + (row.normalized ? "*" : ""), row.op->fullName(), fixed(lcd.microseconds),
            fixed(base.microseconds), fixed(row.speedup(), 2), fixed(row.serial.microseconds),
            fixed(lcd.planMicroseconds / 1e3) + "/" + fixed(base.planMicroseconds / 1e3),
            megabytes(lcd) + "/" + megabytes(base), fixed(memoryRatioOf(row)), remarkOn(row));
  rows_.push_back(std::move(row));
  if (jsonPath_.empty()) return;
  json_ +=
      (json_.empty() ? "" : ",\n") + toJson(rows_.back(), device_).dump(-1, ' ', false, Json::error_handler_t::replace);
  OutputFile file(jsonPath_);
  file.write("[\n" + json_ + "\n]\n");
  file.commit();
}

void Report::printSummary() const {
  std::map<std::pair<const Op*, std::string>, std::vector<const Row*>> groups;
  for (const Row& row : rows_) groups[{row.op, row.set}].push_back(&row);
  fmt::print("\nGeometric means\n");
  for (auto& [key, rows] : groups) {
    const std::size_t excluded = std::erase_if(rows, [](const Row* row) { return row->excluded; });
    const std::size_t failed = std::erase_if(rows, [](const Row* row) { return !row->failure().empty(); });
    fmt::print("{}, {} {}", key.first->fullName(), rows.size(), key.second);
    if (excluded > 0) fmt::print(" ({} excluded)", excluded);
    if (failed > 0) fmt::print(" (and {} FAILED)", failed);
    if (!rows.empty()) printSummaryOf(rows);
    fmt::print("\n");
  }
}

bool Report::anyFailed() const {
  return std::ranges::any_of(rows_, [](const Row& row) { return !row.excluded && !row.failure().empty(); });
}

}  // namespace lcd::bench
