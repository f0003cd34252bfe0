#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

namespace lcd::runtime {

/// Compiled code by the text of its module, so that equal loops share it. Different modules compile in parallel.
template <class Code, std::size_t kGeneration = 256>
class CodeCache {
 public:
  template <class... Args>
  std::shared_ptr<const Code> get(const std::string& module, Args&&... args) {
    const std::shared_ptr<Entry> entry = find(module);
    const std::scoped_lock lock(entry->compiling);
    if (!entry->code) entry->code.emplace(module, std::forward<Args>(args)...);
    return {entry, &*entry->code};
  }

 private:
  struct Entry {
    std::mutex compiling;
    std::optional<Code> code;
  };

  /// A module's middle tells it from most others, and hashing all of it would take longer than a small launch.
  struct Hash {
    std::size_t operator()(std::string_view text) const {
      constexpr std::size_t kSample = 1024;
      return text.size() ^
             std::hash<std::string_view>()(text.substr((text.size() - std::min(text.size(), kSample)) / 2, kSample));
    }
  };
  using Generation = std::unordered_map<std::string, std::shared_ptr<Entry>, Hash>;

  /// What was not asked for during a whole generation is dropped, and lives on only while plans use it.
  std::shared_ptr<Entry> find(const std::string& module) {
    // Freed after the lock is given up, since unloading a module waits for the device.
    Generation dropped;
    const std::scoped_lock lock(mutex_);
    if (const auto known = recent_.find(module); known != recent_.end()) return known->second;
    auto kept = older_.extract(module);
    if (recent_.size() == kGeneration) dropped = std::exchange(older_, std::exchange(recent_, {}));
    return recent_[module] = kept ? kept.mapped() : std::make_shared<Entry>();
  }

  std::mutex mutex_;
  Generation recent_;
  Generation older_;
};

}  // namespace lcd::runtime
