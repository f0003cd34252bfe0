// Each thread is a fiber. The scheduler picks a warp at random, and runs each of its lanes to its next stop.

#include "simulator/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "simulator/threads.h"

namespace lcd::simulator {
namespace {

namespace context = boost::context;
using State = Lane::State;

constexpr int kMaxResidentBlocks = 4;
/// An odd number of cache lines, so that the tops of the stacks fall into different cache sets.
constexpr std::size_t kStackBytes = (64 << 10) + 5 * 64;
/// Shared memory is followed by this, so that a report can tell an overrun of it.
constexpr std::size_t kSharedGap = 256;
constexpr unsigned kTurnLengths = 6;
constexpr std::size_t kMaxPollsKept = 4096;
/// A lane that polls one address this often within a sample is spinning, even if it never pauses.
constexpr unsigned kPollsPerSample = 4096;
constexpr unsigned kRepeatsOfASpin = 32;
/// How often every sleeper polls again, with nothing written in between, before that counts as a deadlock.
constexpr int kIdleRounds = 32;

/// Fibers run on memory that the thread keeps from launch to launch.
struct BorrowedStack {
  void deallocate(context::stack_context& /*stack*/) noexcept {}
};

std::byte* stackMemory(std::size_t bytes) {
  thread_local std::unique_ptr<std::byte[]> memory;
  thread_local std::size_t capacity = 0;
  if (bytes > capacity) {
    memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
    capacity = bytes;
  }
  return memory.get();
}

Word read(Word address, std::size_t bytes) {
  const auto* at = reinterpret_cast<const void*>(address);
  Word value = 0;
  bytes >= sizeof value ? std::memcpy(&value, at, sizeof value) : std::memcpy(&value, at, bytes);
  return value;
}

}  // namespace

class Launch {
 public:
  Launch(const Program& program, const Machine& machine, const runtime::Grid& grid, std::span<const Word> words,
         std::uint64_t launchNumber)
      : program_(program),
        sites_(program.code.sites),
        machine_(machine),
        words_(words),
        random_(
            static_cast<std::uint32_t>((machine.seed * 1'000'003 + launchNumber + 1) * 0x9e37'79b9'7f4a'7c15 >> 32)),
        stackBytes_(kStackBytes + (program.code.localBytes / 4096 + 1) * 4096),
        waiting_(grid.blocks),
        lastRange_(sites_.size()) {
    std::iota(waiting_.begin(), waiting_.end(), 0);
    std::ranges::shuffle(waiting_, random_);
    blocks_.resize(std::min<std::size_t>(grid.blocks, 1 + below(kMaxResidentBlocks)));
    std::byte* stacks = stackMemory(blocks_.size() * grid.threads * stackBytes_);
    for (Block& block : blocks_) {
      block.lanes.resize(grid.threads);
      block.sharedBytes = grid.sharedBytes;
      block.shared.resize((grid.sharedBytes + kSharedGap) / sizeof(Word));
      block.stacks = std::exchange(stacks, stacks + grid.threads * stackBytes_);
      for (int first = 0; first < grid.threads; first += machine.lanes)
        block.warps.push_back(
            {&block, std::span(block.lanes).subspan(first, std::min(machine.lanes, grid.threads - first))});
      for (Warp& warp : block.warps) warps_.push_back(&warp);
    }
  }

  /// Generated code cannot be unwound, and owns nothing, so lanes that have not ended are forgotten.
  ~Launch() {
    for (Block& block : blocks_)
      for (Lane& lane : block.lanes) std::construct_at(&lane.other);
  }

  void run() {
    for (Block& block : blocks_) startNext(block);
    while (std::ranges::any_of(blocks_, &Block::running)) {
      if (Warp* warp = pickWarp()) {
        step(*warp);
      } else if (++idleRounds_ <= kIdleRounds) {
        for (Warp* sleeper : warps_) wake(*sleeper);
      } else {
        fail(fmt::format("deadlock, with {} blocks yet to start:{}", waiting_.size(), describeWaits(blocks_, sites_)));
      }
    }
  }

 private:
  unsigned below(std::size_t limit) { return random_() % limit; }

  [[noreturn]] void fail(const std::string& what) const {
    throw DeviceError(fmt::format("sim{} (seed {}): {}", machine_.lanes, machine_.seed, what));
  }

  void startNext(Block& block) {
    if (waiting_.empty()) return;
    block.number = waiting_.back();
    waiting_.pop_back();
    poison(block.shared.data(), block.shared.size() * sizeof(Word));
    for (Warp& warp : block.warps) {
      warp.polls.clear();
      warp.stalled = false;
      for (Lane& lane : warp.lanes) {
        lane = {{&answer}, State::Ready, block.running++};
        lane.launch = this;
        lane.warp = &warp;
        context::stack_context stack;
        stack.size = stackBytes_;
        stack.sp = block.stacks + (lane.thread + 1) * stackBytes_;
        lane.other = {std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), BorrowedStack(),
                      [this, &lane](context::fiber&& scheduler) { return runLane(lane, std::move(scheduler)); }};
      }
    }
  }

  Warp* pickWarp() {
    const std::size_t first = below(warps_.size());
    for (std::size_t k = 0; k < warps_.size(); ++k) {
      Warp& warp = *warps_[(first + k) % warps_.size()];
      const auto hasChanged = [](const Poll& poll) { return read(poll.address, poll.bytes) != poll.seen; };
      if (warp.stalled && std::ranges::any_of(warp.polls, hasChanged)) wake(warp);
      if (!warp.stalled) return &warp;
    }
    return nullptr;
  }

  static void wake(Warp& warp) {
    warp.polls.clear();
    for (Lane& lane : warp.lanes) {
      if (lane.state != State::Sleeping) continue;
      lane.state = State::Ready;
      warp.stalled = false;
    }
  }

  void step(Warp& warp) {
    const unsigned shuffle = below(machine_.lanes);
    for (int k = 0; k < machine_.lanes; ++k) {
      if ((k ^ shuffle) >= warp.lanes.size()) continue;
      Lane& lane = warp.lanes[k ^ shuffle];
      if (lane.state == State::Ready) lane.other = std::move(lane.other).resume();
      if (!fault_.empty()) fail(fault_);
    }
    warp.stalled = !release(warp);
    Block& block = *warp.block;
    if (block.running == 0)
      startNext(block);
    else if (block.atBarrier == block.running)
      openBarrier(block);
  }

  /// Lets the lanes that are least far in the program go on if they can, and tells whether any lane is ready.
  bool release(Warp& warp) {
    const Lane* last = nullptr;
    bool together = true;
    for (const Lane& lane : warp.lanes) {
      if (lane.state == State::Ready) return true;
      if (lane.state == State::Done) continue;
      together &= !last || last->site == lane.site;
      if (!last || lane.site < last->site) last = &lane;
    }
    if (!last || last->state == State::Sleeping) return false;
    const Call call = sites_[last->site].call;
    if (call == Call::BlockBarrier || (call != Call::Converge && !together)) return false;
    if (call != Call::Converge && call != Call::WarpBarrier) communicate(warp, sites_[last->site]);
    for (Lane& lane : warp.lanes)
      if (lane.state == State::Stopped && lane.site == last->site) lane.state = State::Ready;
    return true;
  }

  void communicate(Warp& warp, Site site) const {
    const auto misuse = [&](const Lane& lane, const char* what) {
      fail(fmt::format("block {}, thread {}, line {}: {}", warp.block->number, lane.thread, site.line, what));
    };
    std::array<Word, 64> given{};
    Word any = 0;
    for (std::size_t k = 0; k < warp.lanes.size(); ++k) {
      if (warp.lanes[k].state == State::Done) misuse(warp.lanes[k], "has ended, but its warp needs a value from it");
      given[k] = warp.lanes[k].value;
      any |= Word{given[k] != 0} << k;
    }
    for (std::size_t k = 0; k < warp.lanes.size(); ++k) {
      Lane& lane = warp.lanes[k];
      if (site.call == Call::AnyLane) lane.value = any;
      if (site.call == Call::Uniform && given[k] != given[0]) misuse(lane, "a uniform value differs from lane 0's");
      if (site.call != Call::Exchange) continue;
      if ((k ^ lane.mask) >= warp.lanes.size()) misuse(lane, "an exchange names a lane outside the warp");
      lane.value = given[k ^ lane.mask];
    }
  }

  /// Threads at different barriers never meet.
  static void openBarrier(Block& block) {
    const auto isStopped = [](const Lane& lane) { return lane.state == State::Stopped; };
    const std::uint32_t site = std::ranges::find_if(block.lanes, isStopped)->site;
    if (std::ranges::any_of(block.lanes, [&](const Lane& lane) { return isStopped(lane) && lane.site != site; }))
      return;
    block.atBarrier = 0;
    for (Warp& warp : block.warps) warp.stalled = false;
    for (Lane& lane : block.lanes)
      if (isStopped(lane)) lane.state = State::Ready;
  }

  // The rest runs on the lanes' fibers, and must not throw.

  context::fiber runLane(Lane& lane, context::fiber scheduler) {
    lane.other = std::move(scheduler);
    program_.function(words_.data(), lane.warp->block->number, static_cast<Caller*>(&lane));
    lane.state = State::Done;
    --lane.warp->block->running;
    idleRounds_ = 0;
    return std::move(lane.other);
  }

  static void suspend(Lane& lane, State state) {
    lane.state = state;
    lane.other = std::move(lane.other).resume();
  }

  static Word answer(Caller* caller, Word site, Word first, Word second) {
    Lane& lane = *static_cast<Lane*>(caller);
    Launch& launch = *lane.launch;
    lane.site = site;
    switch (const Call call = launch.sites_[site].call) {
      case Call::Thread: return lane.thread;
      case Call::SharedMemory: return lane.warp->block->sharedRange().start;
      case Call::Load:
      case Call::Poll:
      case Call::Store: launch.access(lane, call, first, second); return 0;
      case Call::Pause:
        lane.repeats = 0;
        suspend(lane, State::Sleeping);
        return 0;
      case Call::Converge:
        if (launch.machine_.lockstep) suspend(lane, State::Stopped);
        return 0;
      default:
        lane.warp->block->atBarrier += call == Call::BlockBarrier;
        lane.value = first;
        lane.mask = second;
        suspend(lane, State::Stopped);
        return lane.value;
    }
  }

  void access(Lane& lane, Call call, Word address, Word bytes) {
    const bool isAligned = (address & (bytes - 1)) == 0;
    if (!isAligned || !isInBounds(lane, address, bytes)) {
      fault_ = fmt::format("block {}, thread {}, line {}: {} {} of {} bytes at {}", lane.warp->block->number,
                           lane.thread, sites_[lane.site].line, isAligned ? "stray" : "misaligned",
                           call == Call::Store ? "write" : "read", bytes, describeAddress(address, *lane.warp->block));
      return suspend(lane, State::Stopped);
    }
    if (accessesLeft_-- == 0) {
      accessesLeft_ = below(longestTurn_);
      suspend(lane, State::Ready);
    }
    if (call == Call::Store) idleRounds_ = 0;
    if (call == Call::Poll) notePoll(lane, address, bytes);
  }

  bool isInBounds(const Lane& lane, Word address, Word bytes) {
    Range& range = lastRange_[lane.site];
    if (range.holds(address, bytes) || lane.warp->block->sharedRange().holds(address, bytes)) return true;
    range = allocationBefore(address);
    return range.holds(address, bytes);
  }

  static void notePoll(Lane& lane, Word address, Word bytes) {
    if (++lane.polls % kPollsPerSample == 0) {
      lane.sampledAddress = address;
      lane.repeats = 0;
    } else if (address == lane.sampledAddress && ++lane.repeats == kRepeatsOfASpin) {
      suspend(lane, State::Sleeping);
    }
    // A poll that is forgotten only delays the lane until the next idle round.
    std::vector<Poll>& polls = lane.warp->polls;
    if (polls.size() == kMaxPollsKept) polls.clear();
    polls.push_back({address, read(address, bytes), static_cast<std::uint32_t>(bytes), lane.thread});
  }

  const Program& program_;
  std::span<const Site> sites_;
  const Machine& machine_;
  std::span<const Word> words_;
  std::minstd_rand random_;
  std::size_t stackBytes_;
  /// The numbers of the blocks that have not started.
  std::vector<int> waiting_;
  std::vector<Block> blocks_;
  std::vector<Warp*> warps_;
  /// For each site, the allocation that it last touched.
  std::vector<Range> lastRange_;
  /// A lane is interrupted after up to this many accesses: often in some launches, seldom in others.
  unsigned longestTurn_ = 2 << below(kTurnLengths);
  unsigned accessesLeft_ = 0;
  int idleRounds_ = 0;
  std::string fault_;
};

void simulate(const Program& program, const Machine& machine, const runtime::Grid& grid, std::span<const Word> words,
              std::uint64_t launchNumber) {
  Launch(program, machine, grid, words, launchNumber).run();
}

}  // namespace lcd::simulator
