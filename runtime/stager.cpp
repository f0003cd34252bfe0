#include "runtime/stager.h"

#include <fmt/format.h>

#include "dag/regions.h"

namespace lcd::runtime {

std::size_t Stager::largest() const {
  const dag::LeveledDataflow* graph = inspection_.dataflow();
  std::size_t instance = 0;
  while (&graphOf(instance) != graph) ++instance;
  return instance;
}

const std::variant<dag::Linearity, std::string>& Stager::linearityOf(std::size_t instance) {
  const std::scoped_lock lock(mutex_);
  if (!linearity_.contains(instance))
    linearity_.emplace(instance,
                       loop_.compiler().linearity(launcher_.instances()[instance].phase, graphOf(instance).dataflow));
  return linearity_.at(instance);
}

std::size_t Stager::packedBytes() {
  const std::scoped_lock lock(mutex_);
  if (packedBytes_) return *packedBytes_;
  std::size_t total = 0;
  for (std::size_t instance = 0; instance < launcher_.instances().size(); ++instance)
    total += dag::typicalPackedBytes(graphOf(instance).dataflow);
  return packedBytes_.emplace(total);
}

std::size_t Stager::roomFor(std::size_t instance) {
  const auto packed = static_cast<double>(packedBytes());
  const double share = static_cast<double>(dag::typicalPackedBytes(graphOf(instance).dataflow)) / std::max(packed, 1.0);
  // The rest is for what the estimates leave out, and for the slots of many columns.
  constexpr double kUsed = 0.8;
  return static_cast<std::size_t>(kUsed * share * std::max(static_cast<double>(budget_) - packed, 0.0));
}

bool Stager::hasRoomToPack() {
  if (inspection_.packsToMoreThan(budget_)) return false;
  if (!inspection_.dataflow()) return true;
  // Whether it takes too much more shows once it is built.
  std::size_t least = 0;
  for (std::size_t instance = 0; instance < launcher_.instances().size(); ++instance)
    least += dag::leastPackedBytes(graphOf(instance).dataflow);
  return least <= budget_;
}

bool Stager::shrink(double share) {
  obstacle_.reset();
  stages_.clear();
  return std::exchange(budget_, static_cast<std::size_t>(share * static_cast<double>(budget_))) > 0;
}

const std::string& Stager::obstacle() {
  if (obstacle_) return *obstacle_;
  if (!inspection_.dataflow()) return obstacle_.emplace(inspection_.traits().obstacleToPacking);
  if (inspection_.dataflow()->dataflow.nodes.empty()) return obstacle_.emplace();
  const std::size_t instance = largest();
  if (const auto* why = std::get_if<std::string>(&linearityOf(instance))) return obstacle_.emplace(*why);
  const std::size_t least = dag::leastStagedBytes(graphOf(instance).dataflow, linearity(instance).type);
  const std::size_t room = roomFor(instance);
  if (least <= room) return obstacle_.emplace();
  return obstacle_.emplace(
      fmt::format("it would take {} MB more than the memory budget leaves", ((least - room) >> 20) + 1));
}

std::vector<int> Stager::distinctCuts(std::vector<int> cuts) {
  const auto regions = [&](int depth) {
    return dag::cutIntoRegions(inspection_.dataflow()->dataflow.graph, depth).size();
  };
  cuts.erase(std::ranges::unique(cuts, {}, regions).begin(), cuts.end());
  return cuts;
}

const dag::Stages* Stager::stagesOf(std::size_t instance, const Staging& staging) {
  const auto* linearity = std::get_if<dag::Linearity>(&linearityOf(instance));
  if (!linearity) return nullptr;
  std::unique_lock lock(mutex_);
  const auto [entry, isNew] = stages_.try_emplace({instance, staging});
  lock.unlock();
  const std::size_t operands =
      dag::maxPanelOperands(loop_.device().facts().shared_bytes_per_block, bytesOf(linearity->type));
  if (isNew) entry->second = dag::buildStages(graphOf(instance), *linearity, staging, {roomFor(instance), operands});
  return entry->second ? &*entry->second : nullptr;
}

Staging Stager::restrained(Staging staging) const {
  return {staging.cuts, std::min(staging.terms_per_hop, limits_.terms_per_hop),
          std::min(staging.passes, limits_.passes)};
}

void Stager::restrain(const Staging& staging, double growth) {
  // Where coefficients neither grow nor decay, as in a prefix sum, growth is about the length of the rows.
  constexpr int kShortening = 16;
  const bool isFirstTry =
      limits_.terms_per_hop == std::numeric_limits<int>::max() && limits_.passes == Staging().passes;
  if (isFirstTry && growth < kShortening * codegen::Growth::limitOf(ScalarType::Double)) {
    limits_.terms_per_hop = staging.terms_per_hop / kShortening;
  } else {
    int passes = 0;
    for (const auto& [key, stages] : stages_)
      if (key.second == staging && stages) passes = std::max(passes, stages->passes);
    limits_.passes = passes * 2 / 3;
  }
  stages_.clear();
}

}  // namespace lcd::runtime
