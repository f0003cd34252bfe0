#pragma once

#include <map>
#include <mutex>

#include "runtime/inspection.h"

namespace lcd::runtime {

/// Stages the graphs of an inspection, at most once for each setting.
class Stager final : public scheduler::Stager {
 public:
  /// The `budget` is for all graphs together, packed and staged.
  Stager(const CompiledLoop& loop, const Launcher& launcher, Inspection& inspection, std::size_t budget)
      : loop_(loop), launcher_(launcher), inspection_(inspection), budget_(budget) {}

  bool hasRoomToPack() override;
  const std::string& obstacle() override;
  std::vector<int> distinctCuts(std::vector<int> cuts) override;
  const dag::Stages* stages(const Staging& staging) override { return stagesOf(largest(), staging); }
  [[nodiscard]] Staging restrained(Staging staging) const override;

  /// Null if that graph is not linear, or is too large.
  const dag::Stages* stagesOf(std::size_t instance, const Staging& staging);
  /// Valid once `stagesOf` has given stages.
  [[nodiscard]] const dag::Linearity& linearity(std::size_t instance) const {
    return std::get<dag::Linearity>(linearity_.at(instance));
  }
  /// Empty unless the scheduler has asked.
  [[nodiscard]] std::string knownObstacle() const { return obstacle_.value_or(""); }
  /// Keeps that share of the budget. False if there was none left.
  bool shrink(double share);
  /// After `staging` has let rounding errors grow too much.
  void restrain(const Staging& staging, double growth);

 private:
  [[nodiscard]] std::size_t largest() const;
  [[nodiscard]] const dag::LeveledDataflow& graphOf(std::size_t instance) const {
    return *inspection_.packedGraph(instance).graph;
  }
  const std::variant<dag::Linearity, std::string>& linearityOf(std::size_t instance);
  /// Of all graphs.
  std::size_t packedBytes();
  std::size_t roomFor(std::size_t instance);

  const CompiledLoop& loop_;
  const Launcher& launcher_;
  Inspection& inspection_;
  std::size_t budget_;
  Staging limits_{.terms_per_hop = std::numeric_limits<int>::max()};
  std::optional<std::string> obstacle_;
  std::mutex mutex_;
  std::optional<std::size_t> packedBytes_;
  std::map<std::size_t, std::variant<dag::Linearity, std::string>> linearity_;
  std::map<std::pair<std::size_t, Staging>, std::optional<dag::Stages>> stages_;
};

}  // namespace lcd::runtime
