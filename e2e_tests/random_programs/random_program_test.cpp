// Random loop nests, compiled by lcd and compared with a serial interpreter. These variables steer it:
//
//   LCD_RANDOM_PROGRAMS        how many
//   LCD_RANDOM_SEED            the seed of the first; each further program takes the next
//   LCD_RANDOM_THREADS         workers; by default one per core
//   LCD_RANDOM_CONFIGURATIONS  how many to run for each program; by default all, or fewer if there are many programs
//   LCD_RANDOM_SHRINK=1        reduces a failing program before printing it
//   LCD_RANDOM_VERBOSE=1       prints each program and configuration before it runs, to find a crash or a hang

#include <atomic>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <set>
#include <thread>

#include "e2e_tests/harness.h"
#include "e2e_tests/random_programs/compiled_program.h"
#include "e2e_tests/random_programs/configurations.h"
#include "e2e_tests/random_programs/generator.h"
#include "e2e_tests/random_programs/interpreter.h"
#include "e2e_tests/random_programs/shrink.h"

namespace lcd::test::random {
namespace {

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoi(text) : otherwise;
}

struct Settings {
  explicit Settings(int usualPrograms) : programs(setting("LCD_RANDOM_PROGRAMS", usualPrograms)) {}

  int programs;
  int firstSeed = setting("LCD_RANDOM_SEED", 1);
  int threads = setting("LCD_RANDOM_THREADS", static_cast<int>(std::max(1U, std::thread::hardware_concurrency())));
  int configurations = setting("LCD_RANDOM_CONFIGURATIONS", std::max(1, 2000 / std::max(1, programs)));
  bool shrink = setting("LCD_RANDOM_SHRINK", 0);
  bool verbose = setting("LCD_RANDOM_VERBOSE", 0);
};

/// A program, runs of it that make a sound test, and what each must give.
struct Case {
  static std::optional<Case> of(const Program& program, const std::vector<Trial>& trials) {
    Case result{program};
    for (const Trial& trial : trials) {
      if (auto reference = interpret(program, trial)) {
        result.trials.push_back(trial);
        result.references.push_back(std::move(*reference));
      } else if (!trial.inPlace) {
        return std::nullopt;
      }
    }
    return result;
  }

  Program program;
  std::vector<Trial> trials;
  std::vector<Reference> references;
};

Case randomCase(Dice& dice, RandomPattern& pattern) {
  for (;;) {
    pattern = randomPattern(dice);
    const Program program = randomProgram(dice, pattern);
    std::vector<Trial> trials = randomTrials(dice, pattern, program.types);
    trials.push_back({trials.back().arguments, true});
    if (auto sound = Case::of(program, trials)) return std::move(*sound);
  }
}

struct Verdict {
  /// Empty if there is no plan.
  std::optional<Schedule> schedule;
  std::optional<std::string> refusal;
  std::optional<std::string> fault;
  bool ranStages = false;
};

std::optional<std::string> firstFault(CompiledProgram& compiled, const Case& test, bool call) {
  for (std::size_t k = 0; k < test.trials.size(); ++k) {
    try {
      if (const auto difference = firstDifference(compiled.run(test.trials[k]), test.references[k]))
        return (test.trials[k].inPlace ? "in place: " : "run " + std::to_string(k) + ": ") + *difference;
    } catch (const InputError&) {
      if (!test.trials[k].inPlace) throw;
    }
  }
  if (!call) return std::nullopt;
  const auto difference = firstDifference(compiled.call(test.trials[0]), test.references[0]);
  return difference ? std::optional("direct call: " + *difference) : std::nullopt;
}

Verdict check(const Case& test, const Configuration& configuration) {
  Verdict verdict;
  try {
    const auto compiled = compile(test.program, configuration.options, test.trials[0].arguments);
    verdict.schedule = compiled->plan().schedule();
    const auto stages = compiled->plan().stages();
    verdict.ranStages = stages && !stages->fell_back;
    verdict.fault = firstFault(*compiled, test, configuration.call);
  } catch (const Error& error) {
    const bool refused =
        !verdict.schedule && dynamic_cast<const InputError*>(&error) && mayBeRefused(configuration.options);
    (refused ? verdict.refusal : verdict.fault) = error.what();
  }
  return verdict;
}

Case smallestFailing(const Case& test, const Configuration& configuration, const Verdict& original) {
  const auto stillFails = [&](const Program& program) {
    try {
      const auto smaller = Case::of(program, test.trials);
      if (!smaller) return false;
      const Verdict verdict = check(*smaller, configuration);
      constexpr int kTellingLength = 4;
      return verdict.fault && verdict.fault->starts_with(original.fault->substr(0, kTellingLength));
    } catch (const std::out_of_range&) {
      return false;  // A name is no longer declared.
    }
  };
  return *Case::of(shrunk(test.program, stillFails), test.trials);
}

std::string report(int seed, const Case& test, const Configuration& configuration) {
  const Memory& arguments = test.trials[0].arguments;
  return "LCD_RANDOM_SEED=" + std::to_string(seed) + ": " + std::to_string(arguments.at("x").size()) + " rows, " +
         std::to_string(arguments.at("Ai").size()) + " entries\n" + textOf(configuration.options) + "\n" +
         sourceOf(test.program);
}

std::string executorOf(const Schedule& schedule) {
  if (schedule.serial) return "direct serial";
  return toString(schedule.form) + " " + toString(schedule.mode) + " " + toString(schedule.protocol);
}

class Campaign {
 public:
  Campaign(const Settings& settings, const Device& device) : settings_(settings), device_(device) {
    std::atomic<int> next = 0;
    std::vector<std::jthread> workers(settings.threads);
    for (std::jthread& worker : workers)
      worker = std::jthread([&] {
        for (int k = next++; k < settings.programs; k = next++) tryProgram(settings.firstSeed + k);
      });
  }

  /// How many programs ran on each executor.
  std::map<std::string, int> programsBy;
  int packedPrograms = 0;
  int stagedPrograms = 0;

 private:
  [[nodiscard]] Verdict attempt(int seed, const Case& test, const Configuration& configuration) const {
    if (settings_.verbose) std::cout << report(seed, test, configuration) << std::flush;
    Verdict verdict = check(test, configuration);
    if (settings_.verbose && verdict.refusal) std::cout << "refused: " + *verdict.refusal + "\n";
    return verdict;
  }

  void tryProgram(int seed) {
    Dice dice(seed);
    RandomPattern pattern;
    const Case test = randomCase(dice, pattern);
    std::set<std::string> executors;
    bool packed = false;
    bool staged = false;
    int left = settings_.configurations;
    for (Configuration& configuration : randomConfigurations(dice, pattern, device_, seed)) {
      if (left == 0) break;
      Verdict verdict = attempt(seed, test, configuration);
      if (Options& options = configuration.options;
          verdict.refusal && verdict.refusal->find("thread_map") != std::string::npos) {
        options.thread_map.clear();
        options.thread_unroll = options.n_warp = std::nullopt;
        verdict = attempt(seed, test, configuration);
      }
      if (verdict.fault) return fail(seed, test, configuration, verdict);
      if (verdict.refusal) continue;
      // Only some programs are linear, so those get one more.
      left -= configuration.options.form != Form::Staged;
      staged |= verdict.ranStages;
      executors.insert(executorOf(*verdict.schedule));
      packed |= verdict.schedule->form == Form::Packed;
    }
    const std::scoped_lock lock(mutex_);
    for (const std::string& executor : executors) ++programsBy[executor];
    packedPrograms += packed;
    stagedPrograms += staged;
  }

  void fail(int seed, const Case& test, const Configuration& configuration, const Verdict& verdict) const {
    const Case shown = settings_.shrink ? smallestFailing(test, configuration, verdict) : test;
    ADD_FAILURE() << (settings_.shrink ? check(shown, configuration) : verdict).fault.value_or(*verdict.fault) << "\n"
                  << (verdict.schedule ? toString(*verdict.schedule) : "no plan") << "\n"
                  << report(seed, shown, configuration);
  }

  Settings settings_;
  Device device_;
  std::mutex mutex_;
};

using RandomPrograms = OnEveryTarget;

TEST_P(RandomPrograms, AgreeWithASerialInterpreter) {
  const Settings settings(sizeFor(device(), 40, 12));
  const Campaign campaign(settings, device());
  std::cout << settings.programs << " programs, of which " << campaign.packedPrograms << " ran packed and "
            << campaign.stagedPrograms << " staged\n";
  for (const auto& [executor, count] : campaign.programsBy) std::cout << "  " << executor << ": " << count << "\n";
  // A share of a handful, as when one seed is repeated, says nothing.
  constexpr int kEnoughForAShare = 30;
  if (settings.programs >= kEnoughForAShare) {
    EXPECT_GE(campaign.packedPrograms, 0.3 * settings.programs);
    EXPECT_GE(campaign.stagedPrograms, 0.1 * settings.programs);
  }
}

LCD_TEST_ON_EVERY_TARGET(RandomPrograms);

}  // namespace
}  // namespace lcd::test::random
