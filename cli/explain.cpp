#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/measurement.h"
#include "cli/pictures.h"
#include "lcd/matrix_operations.h"

namespace lcd::cli {
namespace {

/// The device itself if it is here and no architecture is named, else a description.
Device deviceToExplain(const Request& request) {
  if (request.arch.empty() && Device::available(request.target)) return {request.target};
  if (request.target != Target::Auto) return Device::described(request.target, request.arch);
  if (request.arch.starts_with("sm_")) return Device::described(Target::Cuda, request.arch);
  if (request.arch.starts_with("gfx")) return Device::described(Target::Hip, request.arch);
  throw InputError("cannot tell the target from --arch " + request.arch + "; name one with --target");
}

template <class T, class I>
PlanBase planFor(const SparseMatrix<T, I>& a, const Request& request, const Options& options) {
  if (request.command == Command::GaussSeidel) return GaussSeidel(a, request.relaxation, options).plan();
  if (request.command == Command::Factorize) return Factorizer(a, request.factorization, options).plan();
  const TriangularSystem& system = request.system;
  return TriangularSolver(triangleOf(a, system.triangle, system.diagonal), system, options).plan();
}

template <class T, class I>
void draw(const SparseMatrix<T, I>& a, const PlanBase& plan, const Request& request) {
  std::vector captions{fmt::format("{}: {} rows, {} entries", request.matrix, a.rows, a.entries()),
                       "Schedule: " + toString(plan.schedule())};
  if (const std::size_t end = captions.back().find("; "); end != std::string::npos) {
    captions.push_back(captions.back().substr(end + 2));
    captions[1].resize(end);
  }
  if (const auto staged = plan.stages())
    captions.push_back(fmt::format("{} stages leave a chain of {} waits", staged->stages, staged->hops));
  const bool upper = request.system.triangle == Triangle::Upper || request.relaxation.sweep == Sweep::Backward;
  const bool transposes = request.system.operation != Operation::None;
  drawStructure(*request.plot, patternOf(transposes ? transposed(a) : a),
                upper == transposes ? Triangle::Lower : Triangle::Upper, plan.placement(), captions);
}

}  // namespace

Report explain(const Request& request) {
  Options options = request.options;
  options.device = deviceToExplain(request);
  const Inputs inputs = readInputs(request);

  Report report{inputs.facts};
  for (const Storage storage : request.storages) {
    const PlanBase plan =
        std::visit([&](const auto& a) { return planFor(withStorage(a, storage), request, options); }, inputs.matrix);
    const std::string text = request.emit ? plan.emit(*request.emit) : plan.explain();
    if (request.plot) std::visit([&](const auto& a) { draw(a, plan, request); }, inputs.matrix);

    Report::Facts run = factsOfSchedule(plan, *options.device);
    run.insert(run.begin(), {"storage", nameOf(storage)});
    if (const std::optional<GraphStatistics> graph = plan.statistics())
      run.insert(run.end(), {{"tasks", graph->tasks},
                             {"edges", graph->edges},
                             {"levels", graph->levels},
                             {"widest_level", graph->widest_level}});
    run.emplace_back("text", text);
    report.runs.push_back(std::move(run));

    // A comment in MLIR and in assembly alike.
    if (request.storages.size() > 1) report.text += "// storage " + nameOf(storage) + "\n";
    report.text += text.ends_with('\n') ? text : text + "\n";
  }
  return report;
}

}  // namespace lcd::cli
