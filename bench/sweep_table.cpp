#include "bench/sweep_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace lcd::bench {

SweepTable::SweepTable(const std::string& path)
    : path_(path), columns_{"op", "matrix", "storage", "rows", "entries", "kind", "status"}, file_(path) {
  columns_.insert(columns_.end(), kScheduleFields.begin(), kScheduleFields.end());
  columns_.insert(columns_.end(),
                  {"serial", "us", "plan_us", "bytes", "error", "tasks", "edges", "levels", "widest_level", "note"});
  if (!(file_ << fmt::format("{}\n", fmt::join(columns_, "\t")) << std::flush))
    throw InputError("cannot write " + path_);
}

void SweepTable::add(const Fields& cells) {
  std::vector<std::string> line;
  for (const std::string_view column : columns_) {
    const auto cell = cells.find(column);
    std::string& text = line.emplace_back(cell == cells.end() || cell->second.empty() ? "-" : cell->second);
    std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  }
  const std::scoped_lock lock(mutex_);
  if (!(file_ << fmt::format("{}\n", fmt::join(line, "\t")) << std::flush)) throw DeviceError("cannot write " + path_);
}

void SweepTable::exitProcess(int status) {
  const std::scoped_lock lock(mutex_);
  std::_Exit(status);
}

}  // namespace lcd::bench
