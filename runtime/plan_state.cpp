#include "runtime/plan_state.h"

#include "runtime/plan_attempts.h"

namespace lcd::runtime {
namespace {

/// Half of the places in serial order that the status words can tell apart.
constexpr Word kLastSerialBase = ~Word{0} >> (codegen::Status::kPieceBits + codegen::Status::kStepBits + 1);

}  // namespace

PlanState::PlanState(std::shared_ptr<const CompiledLoop> loop, Stream stream, std::span<const Binding> arguments,
                     bool forOneRun)
    : loop_(std::move(loop)),
      backend_(loop_->device().backend()),
      workspace_(loop_->device(), stream),
      turnstile_(backend_.createTurnstile()),
      words_(signature()) {
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Entity& entity = signature().entities[position];
    bound_.push_back({position, arguments[position]});
    if (entity.isLive()) {
      liveEntities_.push_back(position);
    } else {
      checkArray(bound_.back(), signature(), arguments[position].size);
      checkPlace(bound_.back(), *loop_);
    }
    if (entity.role == Role::Fixed) fixedEntities_.push_back(position);
  }
  liveEntities_.insert(liveEntities_.end(), signature().results.begin(), signature().results.end());
  checkOverlap(bound_, *loop_);
  loop_->checkProperties(stream, arguments);

  HostPattern pattern(*loop_, arguments, stream);
  launcher_.emplace(*loop_, arguments, pattern, !forOneRun);
  Inspection inspection(*loop_, *launcher_, pattern);
  Attempts attempts(*this, inspection, arguments, forOneRun);
  Planner planner(*loop_, *launcher_, inspection, forOneRun, attempts);
  completely(workspace_, [&] {
    executor_ = makeParallelExecutor(*loop_, *launcher_, workspace_, schedule_);
    if (executor_) {
      placeArrays(arguments, inspection, forOneRun);
      planner.checkBudget(Form::Parallel);
    } else {
      schedule_ = planner.settle();
    }
  });
  statistics_ = inspection.knownStatistics(schedule_.form);
  obstacleToPacking_ = inspection.traits().obstacleToPacking;
  obstacleToStaging_ = planner.obstacleToStaging();
  if (loop_->info().launcherReadsPattern) hostPattern_ = std::move(pattern).release();
}

PlanState::~PlanState() {
  try {
    turnstile_->wait();
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a failed device runs nothing more
  }
}

void PlanState::placeArrays(std::span<const Binding> arguments, const Inspection& inspection, bool borrow) {
  words_ = launcher_->words();
  words_[KernelWord::Status] = workspace_.filled(sizeof(codegen::Status), 0xff);
  const bool isDirect = schedule_.form == Form::Direct || schedule_.form == Form::Parallel;
  for (std::size_t id = 0; id < signature().entities.size(); ++id) {
    const Entity& entity = signature().entities[id];
    const std::size_t bytes = launcher_->sizes()[id] * lcd::bytesOf(entity.type);
    if (!entity.isSharedArray() || entity.isLive()) continue;
    Word& data = words_.of(id, Field::Data) = 0;
    if (entity.kind == Entity::Kind::Scratch) {
      if (isDirect || inspection.outlivesPhase(static_cast<int>(id))) data = workspace_.allocate(bytes);
    } else if (isDirect || entity.role == Role::Fixed) {
      const bool isReachable = arguments[id].onDevice || backend_.usesHostMemory();
      data = !bytes                  ? words_[KernelWord::Status]
             : borrow && isReachable ? addressOf(arguments[id].data)
                                     : workspace_.copyOf(arguments[id].data, bytes);
    }
  }
}

std::span<const Bound> PlanState::bind(std::span<const Binding> bindings, std::span<const std::size_t> entities) {
  if (!backend_.isPresent())
    throw DeviceError("this plan is for " + backend_.facts().name + ", which is only described");
  bound_.clear();
  for (std::size_t k = 0; k < bindings.size(); ++k) {
    bound_.push_back({entities[k], bindings[k]});
    checkShape(bound_.back(), signature(), words_);
    checkArray(bound_.back(), signature(), launcher_->sizes()[entities[k]]);
    // The driver need not be asked about the last run's array again.
    if (bindings[k].onDevice && addressOf(bindings[k].data) != words_.of(entities[k], Field::Data))
      checkPlace(bound_.back(), *loop_);
  }
  checkOverlap(bound_, *loop_);
  return bound_;
}

Word PlanState::stage(const Bound& array, std::span<const Bound> earlier, Stream stream) {
  // A failed bounds check reads element 0, so an empty array too needs memory behind it.
  if (array.binding.size == 0) return words_[KernelWord::Status];
  if (array.binding.onDevice || backend_.usesHostMemory()) return addressOf(array.binding.data);
  for (const Bound& other : earlier)
    if (areIdentical(array, other, signature())) return words_.of(other.entity, Field::Data);
  const std::size_t bytes = bytesOf(array, signature());
  if (!staging_.contains(array.entity)) staging_.emplace(array.entity, workspace_.allocate(bytes));
  if (signature().entities[array.entity].kind != Entity::Kind::Result)
    backend_.copy(pointerTo(staging_[array.entity]), array.binding.data, bytes, stream);
  return staging_[array.entity];
}

void PlanState::launchAll(Words& words, const std::function<void(std::size_t)>& launch) {
  // Serial order goes on from run to run, so that the earliest run's failure is the one reported.
  if (words[KernelWord::SerialBase] > kLastSerialBase) words[KernelWord::SerialBase] = 0;
  launcher_->run([&](std::size_t instance, std::span<const Word> scalars) {
    words.setPhaseScalars(scalars);
    launch(instance);
  });
}

void PlanState::run(Stream stream, std::span<const Binding> live, bool wait) {
  const std::scoped_lock lock(mutex_);
  const std::span<const Bound> arguments = bind(live, liveEntities_);
  inTurn(*turnstile_, stream, [&] {
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const auto& [entity, binding] = arguments[k];
      if (signature().entities[entity].isSharedArray()) {
        words_.of(entity, Field::Data) = stage(arguments[k], arguments.first(k), stream);
        wait |= !binding.onDevice;
      } else {
        launcher_->setScalar(entity, binding);
      }
    }
    launchAll(words_, [&](std::size_t instance) { executor_->launch(instance, words_, stream); });
    for (const Bound& array : arguments) {
      if (!signature().entities[array.entity].written) continue;
      void* staged = pointerTo(words_.of(array.entity, Field::Data));
      if (staged != array.binding.data) backend_.copy(array.binding.data, staged, bytesOf(array, signature()), stream);
    }
  });
  if (!wait) return;
  if (const auto failure = takeStatus(stream)) throw LoopFailure(*failure);
}

void PlanState::update(Stream stream, std::span<const Binding> coefficients) {
  const std::scoped_lock lock(mutex_);
  const std::span<const Bound> arrays = bind(coefficients, fixedEntities_);
  inTurn(*turnstile_, stream, [&] {
    for (const Bound& array : arrays)
      backend_.copy(pointerTo(words_.of(array.entity, Field::Data)), array.binding.data, bytesOf(array, signature()),
                    stream);
    executor_->refresh(words_, stream);
  });
  if (!std::ranges::all_of(coefficients, &Binding::onDevice)) backend_.synchronize(stream);
}

std::optional<LoopFailure> PlanState::takeStatus(Stream stream) {
  codegen::Status status{};
  void* onDevice = pointerTo(words_[KernelWord::Status]);
  backend_.copy(&status, onDevice, sizeof status, stream);
  backend_.synchronize(stream);
  words_[KernelWord::SerialBase] = 0;
  if (isClear(status)) return std::nullopt;
  backend_.fill(onDevice, 0xff, sizeof status, stream);
  executor_->recover(stream);
  backend_.synchronize(stream);
  return decode(status, signature(), launcher_->sizes());
}

std::optional<LoopFailure> PlanState::status() {
  const std::scoped_lock lock(mutex_);
  return takeStatus(idleStream());
}

Stream PlanState::idleStream() const {
  turnstile_->wait();
  if (!ownStream_) ownStream_ = backend_.createStream();
  return *ownStream_;
}

std::optional<StageStatistics> PlanState::stages() const {
  if (schedule_.form != Form::Staged) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  auto result = executor_->stages(idleStream());
  if (result && !backend_.isPresent()) result = {result->stages, result->hops, result->terms};
  return result;
}

std::size_t PlanState::bytes() const {
  const std::scoped_lock lock(mutex_);
  return workspace_.bytes();
}

std::size_t PlanState::resultSize(std::size_t result) const {
  if (result >= signature().results.size()) throw InputError("the function does not return that many arrays");
  return launcher_->sizes()[signature().results[result]];
}

}  // namespace lcd::runtime
