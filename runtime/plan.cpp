// The public calls on loops and plans.

#include "lcd/parallel.h"
#include "runtime/plan_state.h"

namespace lcd {

std::optional<LoopFailure> PlanBase::status() const { return state_->status(); }

void PlanBase::wait() const {
  if (const auto failure = status()) throw LoopFailure(*failure);
}

const Schedule& PlanBase::schedule() const { return state_->schedule(); }
std::optional<GraphStatistics> PlanBase::statistics() const { return state_->statistics(); }
std::optional<StageStatistics> PlanBase::stages() const { return state_->stages(); }
const Placement& PlanBase::placement() const { return state_->placement(); }
std::size_t PlanBase::bytes() const { return state_->bytes(); }
std::size_t PlanBase::resultSize(std::size_t result) const { return state_->resultSize(result); }
std::string PlanBase::explain() const { return state_->explain(); }
std::string PlanBase::emit(Stage stage) const { return state_->emit(stage); }

bool PlanBase::runColumns(Stream stream, std::size_t columns, std::span<const detail::Binding> live,
                          std::span<const detail::Strides> strides) const {
  return state_->runColumns(stream, columns, live, strides);
}

void PlanBase::reserveColumns(std::size_t columns) const { state_->reserveColumns(columns); }

void PlanBase::runUntyped(Stream stream, std::span<const detail::Binding> live) const {
  state_->run(stream, live, false);
}

void PlanBase::updateUntyped(Stream stream, std::span<const detail::Binding> coefficients) const {
  state_->update(stream, coefficients);
}

namespace detail {

std::shared_ptr<const runtime::CompiledLoop> compile(const std::function<void()>& traceFunction, Options options,
                                                     std::string_view identity) {
  return std::make_shared<runtime::CompiledLoop>(traceFunction, std::move(options), identity);
}

std::shared_ptr<runtime::PlanState> makePlan(const std::shared_ptr<const runtime::CompiledLoop>& loop, Stream stream,
                                             std::span<const Binding> arguments, bool forOneRun) {
  return std::make_shared<runtime::PlanState>(loop, stream, arguments, forOneRun);
}

void runOnce(runtime::PlanState& plan, Stream stream, std::span<const Binding> arguments,
             std::span<const Binding> results) {
  std::vector<Binding> live;
  for (std::size_t position = 0; position < arguments.size(); ++position)
    if (plan.signature().entities[position].isLive()) live.push_back(arguments[position]);
  live.insert(live.end(), results.begin(), results.end());
  plan.run(stream, live, true);
}

}  // namespace detail
}  // namespace lcd
