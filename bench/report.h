#pragma once

#include "bench/testbed.h"
#include "bench/workload.h"

namespace lcd::bench {

/// The outcome of one problem.
struct Row {
  /// Why the row has no speed-up, or nothing.
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] double speedup() const { return baseline.best.microseconds / lcd.microseconds; }
  void describe(const Problem& problem);

  const Op* op = nullptr;
  std::string matrix;
  std::string set;
  Storage storage = Storage::Csr;
  std::optional<Triangle> triangle;
  bool normalized = false;
  std::int64_t rows = 0;
  std::int64_t entries = 0;
  std::size_t matrixBytes = 0;
  /// What kept either side from being tried.
  std::string setupFailure;
  /// That was no fault.
  bool excluded = false;
  Measurement lcd;
  /// A whole solve by a solver that was set up beforehand, with default options.
  Measurement kept;
  Baseline baseline;
  /// The baseline's time for the same triangle in CSR.
  double csrBaselineMicroseconds = Measurement::kUnknown;
  Measurement serial;
  Measurement rival;
};

/// Prints the table, and saves the JSON, row by row.
class Report {
 public:
  /// An empty path asks for no JSON.
  Report(DeviceFacts device, std::string jsonPath);

  void add(Row row);
  /// Prints the geometric means and the worst cases, for each operation and set of matrices.
  void printSummary() const;
  [[nodiscard]] bool anyFailed() const;

 private:
  DeviceFacts device_;
  std::string jsonPath_;
  std::vector<Row> rows_;
  /// The rows as JSON objects, split by commas.
  std::string json_;
};

}  // namespace lcd::bench
