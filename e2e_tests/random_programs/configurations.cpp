#include "e2e_tests/random_programs/configurations.h"

#include <algorithm>
#include <sstream>

#include "e2e_tests/harness.h"
#include "e2e_tests/random_programs/generator.h"

namespace lcd::test::random {
namespace {

/// Cuts even a small packed graph into many tiles.
class SmallTiles final : public Scheduler {
 public:
  explicit SmallTiles(Tiling tiling) : tiling(tiling) {}

  [[nodiscard]] Schedule choose(const SchedulingProblem& problem) const override {
    Schedule schedule = problem.propose();
    schedule.tiling = tiling;
    // Few terms for a hop make even a small graph retire rows and separate seeds.
    schedule.staging.terms_per_hop = 8 * tiling.capacity;
    return schedule;
  }

  Tiling tiling;
};

void spreadOverLanes(Dice& dice, Options& options) {
  options.thread_map = dice.percent(60) ? kLaneLoop : kInnerLoop;
  if (dice.percent(40)) options.thread_unroll = dice.oneOf({1, 2, 4, 8});
  if (options.device->facts().lanes > 1 && dice.percent(25)) options.n_warp = 2;
}

Options varied(Dice& dice, Options options, const RandomPattern& pattern, const Device& device) {
  options.device = device;
  options.block_map = dice.percent(85) ? kMappedLoop : "";
  options.deterministic = dice.percent(70);
  options.validate_dag_endpoints = dice.percent(30);
  if (dice.percent(20)) options.proof_effort = 1;
  const int declared = dice.oneOf({0, 60, 100, 100});
  for (const Property& property : pattern.properties)
    if (dice.percent(declared)) options.function_props.push_back(property);
  if (options.form == Form::Direct && dice.percent(50)) spreadOverLanes(dice, options);
  if (options.dependence_protocol == DependenceProtocol::Counters && dice.percent(25))
    options.sync_free_ready_count = dice.between(1, 3);
  if (options.form != Form::Direct && options.execution_mode == ExecutionMode::SyncFree && dice.percent(60))
    options.scheduler =
        std::make_shared<SmallTiles>(Tiling{dice.between(1, 5), dice.between(1, 3), dice.oneOf({4, 16, 256})});
  return options;
}

}  // namespace

std::vector<Configuration> randomConfigurations(Dice& dice, const RandomPattern& pattern, const Device& device,
                                                std::uint64_t rotation) {
  using enum ExecutionMode;
  const auto waitingOn = [](DependenceProtocol protocol) {
    return Options{.execution_mode = SyncFree, .dependence_protocol = protocol, .form = Form::Direct};
  };
  std::vector<Options> packed{{.execution_mode = SyncFree, .form = Form::Packed},
                              {.execution_mode = Wavefront, .form = Form::Packed}};
  std::vector<Options> others{waitingOn(DependenceProtocol::Counters),
                              waitingOn(DependenceProtocol::Flags),
                              {.execution_mode = Wavefront, .form = Form::Direct},
                              {}};
  for (std::vector<Options>* group : {&packed, &others})
    std::ranges::rotate(*group, group->begin() + rotation / 2 % group->size());
  // Few programs allow this one, so it is tried first more often than the others.
  others.insert(dice.percent(60) ? others.begin() : others.end(), waitingOn(DependenceProtocol::Value));
  if (rotation % 2 == 1) std::swap(packed, others);

  std::vector<Configuration> all{
      {varied(dice, {.execution_mode = SyncFree, .form = Form::Staged}, pattern, device), false}};
  for (std::size_t k = 0; k < std::max(packed.size(), others.size()); ++k)
    for (const std::vector<Options>* group : {&packed, &others})
      if (k < group->size()) all.push_back({varied(dice, (*group)[k], pattern, device), dice.percent(20)});
  return all;
}

bool mayBeRefused(const Options& options) {
  return options.form == Form::Packed || options.form == Form::Staged ||
         options.dependence_protocol == DependenceProtocol::Value || !options.thread_map.empty();
}

std::string textOf(const Options& options) {
  std::ostringstream out;
  out << describe(options) << ", block_map \"" << options.block_map << "\", thread_map \"" << options.thread_map
      << "\", deterministic " << options.deterministic << ", validate_dag_endpoints " << options.validate_dag_endpoints
      << ", proof_effort " << options.proof_effort << ", sync_free_ready_count " << options.sync_free_ready_count;
  if (options.thread_unroll) out << ", thread_unroll " << *options.thread_unroll;
  if (options.n_warp) out << ", n_warp " << *options.n_warp;
  if (const auto* tiles = dynamic_cast<const SmallTiles*>(options.scheduler.get()))
    out << ", tiling " << tiles->tiling.slabs << " x " << tiles->tiling.cross_slabs << " of " << tiles->tiling.capacity;
  for (const Property& property : options.function_props) {
    constexpr std::array kKinds{"increasing", "sorted", "triangular", "diagonal", "permutation"};
    constexpr std::array kSides{"lower ", "strictly lower ", "upper ", "strictly upper "};
    out << ", " << (property.kind == Property::Kind::Triangular ? kSides[static_cast<int>(property.side)] : "")
        << kKinds[static_cast<int>(property.kind)] << " " << std::get<std::string>(property.array);
  }
  return out.str();
}

}  // namespace lcd::test::random
