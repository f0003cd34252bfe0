#include "analysis/prover.h"

#include <llvm/Support/SaveAndRestore.h>
#include <z3++.h>

#include <map>

#include "analysis/depth_limit.h"
#include "frontend/headroom.h"

namespace lcd::analysis {
namespace {

// An unrolled body has thousands of pairs. Past these the inspector is cheaper than the proofs.
constexpr int kMaxQuestions = 300;
/// All questions together may take the effort of this many.
constexpr int kMaxHardQuestions = 8;
constexpr std::size_t kMaxInstances = 4000;

/// 1 if `next` is `start` plus constants that are never negative, -1 if never positive, 0 if unchanged.
std::optional<int> drift(Value next, Value start, scf::WhileOp loop, int depth = 0) {
  if (next == start) return 0;
  if (depth > 16 || !ir::isDefinedIn(next, loop)) return std::nullopt;
  Operation* op = next.getDefiningOp();
  std::optional<int> direction = 0;
  SmallVector<Value> sources;
  if (llvm::isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op)) {
    const auto step = mlir::getConstantIntValue(op->getOperand(1));
    if (!step) return std::nullopt;
    direction = (*step >= 0) == isa<arith::AddIOp>(op) ? 1 : -1;
    sources = {op->getOperand(0)};
  } else if (llvm::isa_and_nonnull<arith::SelectOp>(op)) {
    sources = op->getOperands().drop_front();
  } else if (llvm::isa_and_nonnull<scf::IfOp>(op) || (!op && next.getParentBlock() == loop.getAfterBody())) {
    sources = ir::incomingValues(next);
  } else {
    return std::nullopt;
  }
  for (const Value source : sources) {
    const auto inner = drift(source, start, loop, depth + 1);
    if (!inner || *inner * *direction < 0) return std::nullopt;
    if (*inner) direction = inner;
  }
  return direction;
}

}  // namespace

struct Prover::Context {
  z3::context z3;
};

/// One question about two executions, 0 and 1, which share all that is defined outside `scope`.
class Prover::Query {
 public:
  Query(Prover& prover, Operation* scope)
      : prover_(prover), z3_(contextOf(prover)), solver_(z3_, z3::solver::simple()), scope_(scope) {}

  void assume(const z3::expr& condition) { solver_.add(condition); }

  /// The index of an access, assuming that it executes.
  z3::expr index(Operation* access, int copy) {
    for (Operation* op = access; op->getParentOp(); op = op->getParentOp()) {
      Operation* parent = op->getParentOp();
      if (auto branch = dyn_cast<scf::IfOp>(parent)) {
        assume(term(branch.getCondition(), copy) == z3_.bool_val(op->getBlock() == branch.thenBlock()));
      } else if (auto loop = dyn_cast<scf::WhileOp>(parent)) {
        if (op->getBlock() == loop.getAfterBody()) assume(term(ir::controlOf(loop), copy));
      } else if (isa<scf::ForOp, ir::TasksOp>(parent)) {
        const z3::expr iteration = term(ir::iterationOf(parent), copy);
        assume(iteration >= 0 && iteration < term(ir::controlOf(parent), copy));
      }
      // Whatever ran before the access stayed in range, or the run has failed.
      for (Operation* earlier = op; earlier; earlier = earlier->getPrevNode()) {
        if (earlier != access && !isa<ir::LoadOp>(earlier)) continue;
        const z3::expr at = term(earlier->getOperand(1), copy);
        assume(at >= 0 && at < sizeOf(ir::arrayId(earlier->getOperand(0))));
      }
    }
    return term(access->getOperand(1), copy);
  }

  z3::expr term(Value value, int copy) {
    const auto key = std::pair(value.getAsOpaquePointer(), ir::isDefinedIn(value, scope_) ? copy : 0);
    if (const auto known = terms_.find(key); known != terms_.end()) return known->second;
    if (depth_ == kMaxFormulaDepth) return unknown(value);
    const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
    return terms_.emplace(key, translate(value, copy)).first->second;
  }

  z3::expr truth(bool value) { return z3_.bool_val(value); }

  bool isImpossible() {
    Tally& tally = prover_.tally_;
    auto answer = z3::unknown;
    if (!prover_.isExhausted()) {
      instantiateFacts();
      solver_.set("rlimit", std::max(prover_.effort_, 1U));
      const double before = effortSoFar();
      answer = solver_.check();
      prover_.spent_ += effortSoFar() - before;
    }
    ++tally.questions;
    tally.proofs += answer == z3::unsat;
    tally.unknown += answer == z3::unknown;
    return answer == z3::unsat;
  }

 private:
  static z3::context& contextOf(Prover& prover) {
    frontend::requireHeadroom();
    if (!prover.context_) prover.context_ = std::make_unique<Context>();
    return prover.context_->z3;
  }

  [[nodiscard]] double effortSoFar() const {
    const z3::stats all = solver_.statistics();
    for (const unsigned k : llvm::seq(all.size()))
      if (all.key(k) == "rlimit count") return all.is_uint(k) ? all.uint_value(k) : all.double_value(k);
    return 0;
  }

  z3::expr unknown(Value value) {
    const z3::sort sort = value.getType().isInteger(1) ? z3_.bool_sort() : z3_.int_sort();
    return z3_.constant(z3_.int_symbol(unknowns_++), sort);
  }
  z3::expr sizeOf(int array) { return z3_.int_const(fmt::format("size{}", array).c_str()); }
  z3::expr element(int array, const z3::expr& at) {
    return z3_.function(fmt::format("array{}", array).c_str(), z3_.int_sort(), z3_.int_sort())(at);
  }
  /// An element that the facts about its array are then instantiated for.
  z3::expr read(int array, const z3::expr& at) {
    const z3::expr simple = at.simplify();
    reads_[array].emplace(simple.id(), simple);
    return element(array, simple);
  }

  z3::expr translate(Value value, int copy) {
    Operation* op = value.getDefiningOp();
    if (!op || op->getNumRegions()) return translateMerge(value, copy);
    const auto in = [&](unsigned operand) { return term(op->getOperand(operand), copy); };
    const bool isBool = value.getType().isInteger(1);
    if (const auto constant = mlir::getConstantIntValue(value))
      return isBool ? truth(*constant != 0) : z3_.int_val(*constant);
    if (isa<arith::SelectOp>(op)) return z3::ite(in(0), in(1), in(2));
    if (auto compare = dyn_cast<arith::CmpIOp>(op)) return translateComparison(compare, in(0), in(1));
    if (isBool) {
      if (isa<arith::AndIOp>(op)) return in(0) && in(1);
      if (isa<arith::OrIOp>(op)) return in(0) || in(1);
      return isa<arith::XOrIOp>(op) ? in(0) != in(1) : unknown(value);
    }
    if (isa<arith::AddIOp>(op)) return in(0) + in(1);
    if (isa<arith::SubIOp>(op)) return in(0) - in(1);
    if (isa<arith::MulIOp>(op)) return product(in(0).simplify(), in(1).simplify());
    if (isa<arith::MinSIOp>(op)) return z3::min(in(0), in(1));
    if (isa<arith::MaxSIOp>(op)) return z3::max(in(0), in(1));
    if (isa<arith::DivSIOp, arith::RemSIOp>(op) && mlir::getConstantIntValue(op->getOperand(1)).value_or(0) > 0) {
      const z3::expr quotient = z3::ite(in(0) >= 0, in(0) / in(1), -(-in(0) / in(1)));
      return isa<arith::DivSIOp>(op) ? quotient : in(0) - quotient * in(1);
    }
    if (isa<arith::ExtSIOp>(op) && in(0).is_int()) return in(0);
    if (isa<arith::ExtUIOp>(op) && in(0).is_bool()) return z3::ite(in(0), z3_.int_val(1), z3_.int_val(0));
    if (auto size = dyn_cast<ir::SizeOp>(op)) {
      const int array = ir::arrayId(size.getArray());
      if (const auto word = size.getShapeWord()) return z3_.int_const(fmt::format("shape{}_{}", array, *word).c_str());
      return sizeOf(array);
    }
    if (auto element = dyn_cast<ir::ElementOp>(op)) return translateElement(element, copy);
    if (auto load = dyn_cast<ir::LoadOp>(op); load && load.getUnchanging())
      return read(ir::arrayId(load.getArray()), in(1));
    return unknown(value);
  }

  /// Z3's nonlinear arithmetic can run without end, whatever its resource limit. So a product of two unknowns is an
  /// opaque function, with the linear facts that strides and flattened subscripts need.
  z3::expr product(const z3::expr& a, const z3::expr& b) {
    if (a.is_numeral() || b.is_numeral()) return a * b;
    const z3::func_decl times = z3_.function("times", z3_.int_sort(), z3_.int_sort(), z3_.int_sort());
    z3::expr result = times(a, b);
    assume(result == times(b, a));
    for (const auto& [count, stride] : {std::pair(a, b), {b, a}}) {
      auto& multiples =
          multiples_.try_emplace(stride.id(), stride, Multiples{{z3_.int_val(0), z3_.int_val(0)}}).first->second.second;
      for (const auto& [other, ofOther] : multiples) {
        for (const int sign : {1, -1}) {
          const z3::expr steps = (count - other) * sign;
          const z3::expr distance = (result - ofOther) * sign;
          instance(steps == 0, distance == 0);
          instance(steps == 1, distance == stride);
          instance(steps > 0, z3::ite(stride >= 0, distance >= stride, distance <= stride));
        }
      }
      multiples.emplace_back(count, result);
    }
    return result;
  }

  /// Some function of the subscripts, from which each can be told again.
  z3::expr translateElement(ir::ElementOp element, int copy) {
    z3::expr_vector subscripts(z3_);
    z3::sort_vector sorts(z3_);
    for (const Value subscript : element.getSubscripts()) {
      subscripts.push_back(term(subscript, copy));
      sorts.push_back(z3_.int_sort());
    }
    z3::expr index = z3_.function("offset", sorts, z3_.int_sort())(subscripts);
    for (const int k : llvm::seq<int>(subscripts.size())) {
      const std::string name = fmt::format("subscript{}of{}", k, subscripts.size());
      assume(z3_.function(name.c_str(), z3_.int_sort(), z3_.int_sort())(index) == subscripts[k]);
    }
    return index;
  }

  z3::expr translateComparison(arith::CmpIOp compare, const z3::expr& a, const z3::expr& b) {
    using enum arith::CmpIPredicate;
    if (compare.getPredicate() == eq) return a == b;
    if (compare.getPredicate() == ne) return a != b;
    if (a.is_bool()) return unknown(compare);
    switch (compare.getPredicate()) {
      case slt: return a < b;
      case sle: return a <= b;
      case sgt: return a > b;
      case sge: return a >= b;
      default: return unknown(compare);
    }
  }

  z3::expr translateMerge(Value value, int copy) {
    const auto argument = dyn_cast<mlir::BlockArgument>(value);
    Operation* owner = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
    if (isa<ir::PhaseOp>(owner)) return term(owner->getOperand(argument.getArgNumber()), copy);
    const SmallVector<Value> incoming = ir::incomingValues(value);
    if (isa<scf::IfOp>(owner))
      return z3::ite(term(ir::controlOf(owner), copy), term(incoming[0], copy), term(incoming[1], copy));
    auto loop = dyn_cast<scf::WhileOp>(owner);
    if (loop && argument && argument.getOwner() == loop.getAfterBody()) return term(incoming[0], copy);

    // A cursor that only moves one way stays on that side of its start, during the loop and after it.
    z3::expr result = unknown(value);
    Value cursor = !loop ? Value() : argument ? value : incoming[0];
    if (cursor && result.is_int() && isa<mlir::BlockArgument>(cursor) &&
        cursor.getParentBlock() == loop.getBeforeBody()) {
      const SmallVector<Value> startAndNext = ir::incomingValues(cursor);
      if (const auto direction = drift(startAndNext[1], cursor, loop))
        assume((result - term(startAndNext[0], copy)) * *direction >= 0);
    }
    return result;
  }

  std::vector<z3::expr> readsOf(int array) {
    std::vector<z3::expr> indices;
    for (const auto& [id, index] : reads_[array]) indices.push_back(index);
    return indices;
  }
  z3::expr within(int array, const z3::expr& at) { return at >= 0 && at < sizeOf(array); }
  z3::expr isSegment(const Fact& fact, const z3::expr& s) { return s >= 0 && s + 1 < sizeOf(fact.offsets); }
  z3::expr inSegment(const Fact& fact, const z3::expr& s, const z3::expr& at) {
    return isSegment(fact, s) && element(fact.offsets, s) <= at && at < element(fact.offsets, s + 1);
  }
  z3::expr covers(const Fact& fact, const z3::expr& k) {
    return fact.size < 0 ? truth(true) : k < term(prover_.function_.getArgument(fact.size), 0);
  }
  static z3::expr onSide(Side side, const z3::expr& index, const z3::expr& k) {
    return std::array{index <= k, (index < k), index >= k, (index > k)}[static_cast<int>(side)];
  }
  void instance(const z3::expr& premise, const z3::expr& conclusion) {
    if (instances_++ < kMaxInstances) assume(z3::implies(premise, conclusion));
  }
  void forPairs(int array, llvm::function_ref<void(const z3::expr&, const z3::expr&)> visit) {
    const auto indices = readsOf(array);
    for (const z3::expr& a : indices)
      for (const z3::expr& b : indices)
        if (a.id() != b.id() && instances_ < kMaxInstances) visit(a, b);
  }

  /// Ground instances only: with quantifiers Z3 answers unknown.
  void instantiateFacts() {
    // A segment's diagonal, or its first and last index, bound the rest even where the loop does not read them.
    std::map<int, std::vector<z3::expr>> segments;
    for (const Fact& fact : prover_.facts_) {
      if (fact.kind == Property::Kind::DiagonalPositions)
        for (const z3::expr& s : readsOf(fact.array)) read(fact.offsets, s), read(fact.indices, element(fact.array, s));
    }
    for (const Fact& fact : prover_.facts_)
      if (fact.offsets >= 0) segments.try_emplace(fact.offsets, segmentsOf(fact.offsets));
    for (const Fact& fact : prover_.facts_) {
      if (fact.kind != Property::Kind::Triangular || fact.offsets < 0) continue;
      const bool endsAtDiagonal = fact.side == Side::Lower;
      for (const z3::expr& s : segments[fact.offsets])
        read(fact.array, endsAtDiagonal ? element(fact.offsets, s + 1) - 1 : element(fact.offsets, s));
    }
    for (const Fact& fact : prover_.facts_) instantiate(fact, segments[fact.offsets]);
  }

  /// The segments whose start is read; one that is read only as the end of the one before is left out.
  std::vector<z3::expr> segmentsOf(int offsets) {
    std::vector<z3::expr> starts;
    for (const z3::expr& s : readsOf(offsets))
      if (!reads_[offsets].contains((s - 1).simplify().id()) || reads_[offsets].contains((s + 1).simplify().id()))
        starts.push_back(s);
    for (const z3::expr& s : starts) read(offsets, s + 1);
    return starts;
  }

  void instantiate(const Fact& fact, const std::vector<z3::expr>& segments) {
    const auto at = [&](const z3::expr& k) { return element(fact.array, k); };
    switch (fact.kind) {
      case Property::Kind::Increasing:
        return forPairs(fact.array, [&](auto& a, auto& b) {
          instance(a >= 0 && a <= b && b < sizeOf(fact.array), at(a) <= at(b));
        });
      case Property::Kind::Permutation:
        return forPairs(fact.array, [&](auto& a, auto& b) {
          instance(within(fact.array, a) && within(fact.array, b) && a != b, at(a) != at(b));
        });
      case Property::Kind::SegmentsIncreasing:
        for (const z3::expr& s : segments)
          forPairs(fact.array, [&](auto& a, auto& b) {
            instance(inSegment(fact, s, a) && inSegment(fact, s, b) && a < b, at(a) < at(b));
          });
        return;
      case Property::Kind::Triangular:
        for (const z3::expr& k : readsOf(fact.array)) {
          if (fact.offsets < 0) instance(within(fact.array, k) && covers(fact, k), onSide(fact.side, at(k), k));
          for (const z3::expr& s : segments)
            instance(inSegment(fact, s, k) && covers(fact, s), onSide(fact.side, at(k), s));
        }
        return;
      case Property::Kind::DiagonalPositions:
        for (const z3::expr& s : readsOf(fact.array))
          instance(isSegment(fact, s), inSegment(fact, s, at(s)) && element(fact.indices, at(s)) == s);
        return;
    }
  }

  Prover& prover_;
  z3::context& z3_;
  z3::solver solver_;
  Operation* scope_;
  std::map<std::pair<void*, int>, z3::expr> terms_;
  std::map<int, std::map<unsigned, z3::expr>> reads_;
  /// For each factor, by its id: itself, and what it has been multiplied by, with the products.
  using Multiples = std::vector<std::pair<z3::expr, z3::expr>>;
  std::map<unsigned, std::pair<z3::expr, Multiples>> multiples_;
  int unknowns_ = 0;
  int depth_ = 0;
  std::size_t instances_ = 0;
};

Prover::Prover(mlir::func::FuncOp function, std::span<const Fact> facts, unsigned effort)
    : function_(function), facts_(facts), effort_(effort) {}

Prover::~Prover() = default;

void Prover::rest() { context_.reset(); }

bool Prover::isExhausted() const {
  return tally_.questions >= kMaxQuestions || spent_ > 1.0 * kMaxHardQuestions * effort_;
}

bool Prover::mayMeet(Operation* first, Operation* second, Operation* loop) {
  if (isExhausted()) return true;
  Query query(*this, loop);
  query.assume(query.index(first, 0) == query.index(second, 1));
  query.assume(query.term(ir::iterationOf(loop), 0) < query.term(ir::iterationOf(loop), 1));
  return !query.isImpossible();
}

bool Prover::mayMeetInPhase(Operation* first, Operation* second, bool sameIterationIsFine) {
  Operation* phase = first->getParentOfType<ir::PhaseOp>();
  Query query(*this, phase);
  query.assume(query.index(first, 0) == query.index(second, 1));
  z3::expr iterationsDiffer = query.truth(!sameIterationIsFine);
  for (Operation* loop = first->getParentOp(); loop != phase; loop = loop->getParentOp()) {
    if (!loop->isAncestor(second) || isa<scf::IfOp>(loop)) continue;
    iterationsDiffer = isa<scf::WhileOp>(loop) ? query.truth(true)
                                               : iterationsDiffer || query.term(ir::iterationOf(loop), 0) !=
                                                                         query.term(ir::iterationOf(loop), 1);
  }
  query.assume(iterationsDiffer);
  return !query.isImpossible();
}

bool Prover::readsPrevious(ir::LoadOp load, ir::StoreOp store, ir::TasksOp tasks) {
  Query query(*this, tasks);
  query.assume(query.term(tasks.getTask(), 0) + 1 == query.term(tasks.getTask(), 1));
  query.assume(query.term(store.getIndex(), 0) != query.term(load.getIndex(), 1));
  return query.isImpossible();
}

int Prover::unitStride(Operation* access, ir::TasksOp tasks) {
  for (const int stride : {1, -1}) {
    Query query(*this, tasks);
    const auto origin = [&](int copy) {
      return query.term(access->getOperand(1), copy) - query.term(tasks.getTask(), copy) * stride;
    };
    query.assume(origin(0) != origin(1));
    if (query.isImpossible()) return stride;
  }
  return 0;
}

}  // namespace lcd::analysis
