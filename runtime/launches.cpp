#include "runtime/launches.h"

#include <fmt/format.h>

#include <map>

namespace lcd::runtime {
namespace {

// Far beyond any memory, and small enough for byte counts not to overflow.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 48;

}  // namespace

void HostPattern::bind(Words& words, bool keep) {
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    const Entity& entity = loop_.signature().entities[position];
    const Binding& binding = arguments_[position];
    if (!entity.isSharedArray() || entity.role != Role::Pattern) continue;
    const bool isRemote = binding.onDevice && !loop_.device().backend().usesHostMemory();
    dag::Buffer<Word>& copy = copies_[position];
    if (copy.empty() && (keep || isRemote || binding.size == 0)) {
      const std::size_t bytes = binding.size * bytesOf(entity.type);
      copy = dag::filledBuffer<Word>(bytes / sizeof(Word) + 1, 0);
      (isRemote ? loop_.device() : Device(Target::Cpu)).copy(copy.data(), binding.data, bytes, stream_);
    }
    words.of(position, Field::Data) = addressOf(copy.empty() ? binding.data : copy.data());
  }
}

void HostPattern::bindOnDevice(Words& words, Workspace& uploads) const {
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    const Entity& entity = loop_.signature().entities[position];
    const Binding& binding = arguments_[position];
    if (!entity.isSharedArray() || entity.role != Role::Pattern) continue;
    words.of(position, Field::Data) = binding.onDevice && binding.size > 0
                                          ? addressOf(binding.data)
                                          : uploads.copyOf(binding.data, binding.size * bytesOf(entity.type));
  }
}

Launcher::Launcher(const CompiledLoop& loop, std::span<const Binding> arguments, HostPattern& pattern, bool keepPattern)
    : loop_(loop),
      code_(hostFunction(loop.compiler().launcher())),
      words_(loop.signature()),
      sizes_(loop.signature().entities.size()) {
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (loop.signature().entities[position].isSharedArray())
      words_.of(position, Field::Size) = sizes_[position] = arguments[position].size;
    else
      setScalar(position, arguments[position]);
    if (!arguments[position].shape.empty())
      std::ranges::copy(arguments[position].shape, &words_.of(position, Field::Shape));
  }
  if (loop.info().launcherReadsPattern) pattern.bind(words_, keepPattern);
  for (const codegen::PhaseInfo& phase : loop.info().phases)
    buffer_.resize(
        std::max(buffer_.size(), phase.scalarShapesGraph.size() * codegen::kWordsPerScalar + phase.loops.size()));
  words_[HostWord::Buffer] = addressOf(buffer_.data());
  findInstances();
}

std::span<const Word> Launcher::scalarsOf(std::size_t phase) const {
  return std::span(buffer_).first(loop_.info().phases[phase].scalarShapesGraph.size() * codegen::kWordsPerScalar);
}

void Launcher::findInstances() {
  const codegen::ProgramInfo& info = loop_.info();
  std::vector<bool> created(sizes_.size());
  const auto allocate = [&](std::size_t array, std::int64_t size) {
    const std::string& name = info.signature.entities[array].name;
    if (size < 0 || size > kMaxElements) throw InputError(fmt::format("{} cannot have {} elements", name, size));
    if (created[array] && std::cmp_not_equal(sizes_[array], size))
      throw InputError(
          fmt::format("{} changes its size from {} to {}; create it before the loop", name, sizes_[array], size));
    created[array] = true;
    words_.of(array, Field::Size) = sizes_[array] = size;
  };

  std::map<std::vector<Word>, std::uint32_t> known;
  // Counts the launches that changed structure arrays, after which the same scalars may give another graph.
  Word version = 0;
  const auto launch = [&](std::size_t number) {
    const codegen::PhaseInfo& phase = info.phases[number];
    const auto scalars = scalarsOf(number);
    version += phase.writesStructure;
    std::vector<Word> key{number, version};
    for (std::size_t word = 0; word < scalars.size(); ++word)
      if (phase.scalarShapesGraph[word / codegen::kWordsPerScalar]) key.push_back(scalars[word]);
    const auto [entry, isNew] = known.try_emplace(std::move(key), instances_.size());
    const auto counts = std::span(buffer_).subspan(scalars.size(), phase.loops.size());
    if (isNew) instances_.push_back({number, {scalars.begin(), scalars.end()}, {counts.begin(), counts.end()}});
    ++instances_[entry->second].launches;
    instanceOfLaunch_.push_back(entry->second);
  };

  runHostCode(*code_, words_, info.signature, sizes_, [&](HostCall call, Word first, Word second) {
    call == HostCall::Launch ? launch(first) : allocate(first, static_cast<std::int64_t>(second));
    return Word{0};
  });
}

void Launcher::run(const std::function<void(std::size_t, std::span<const Word>)>& launch) {
  std::size_t next = 0;
  runHostCode(*code_, words_, loop_.signature(), sizes_, [&](HostCall call, Word phase, Word) {
    if (call == HostCall::Launch) launch(instanceOfLaunch_[next++], scalarsOf(phase));
    return Word{0};
  });
}

}  // namespace lcd::runtime
