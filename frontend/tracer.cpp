// Turns the DSL's calls into IR.

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include <atomic>

#include "frontend/arithmetic.h"
#include "frontend/passes.h"
#include "lcd/error.h"

namespace lcd::frontend {
namespace {

using detail::Handle;
using detail::Location;
using detail::Operator;

// The time to compile grows faster than these do. Past them it would pass for a hang.
constexpr std::size_t kMaxLoopNesting = 64;
constexpr std::size_t kMaxNesting = 256;
constexpr std::size_t kMaxValues = 100'000;

/// What `breakLoop` and `continueLoop` need of a loop that is being traced.
struct OpenLoop {
  Operation* op;
  Block* body;
  /// Variables, made on first use: whether the loop, and this iteration, are to go on.
  Value loopGoesOn;
  Value iterationGoesOn;
  int exits = 0;
};

struct Tracer {
  Tracer(mlir::func::FuncOp function, Signature& signature)
      : function(function), signature(signature), b(function.getLoc(), function.getContext()) {
    b.setInsertionPointToStart(function.addEntryBlock());
    b.setInsertionPoint(mlir::func::ReturnOp::create(b));
  }

  /// Operators cannot take a source location, so operations inherit the last one seen. lcd's own functions pass an
  /// empty one, to keep their caller's.
  void at(Location where) {
    if (where.line() == 0) return;
    b.setLoc(mlir::FileLineColLoc::get(b.getContext(), where.file_name(), where.line(), 0));
    if (isa<mlir::UnknownLoc>(function.getLoc())) function->setLoc(b.getLoc());
  }
  Type typeOf(ScalarType type) { return mlirType(b.getContext(), type); }
  Value integer(std::int64_t value) { return integerConstant(b, b.getI64Type(), value); }
  Value boolean(bool value) { return integerConstant(b, b.getI1Type(), value); }
  Value compute(Operator op, llvm::ArrayRef<Value> operands) {
    return applyOperator(b, op, operands.back().getType(), operands);
  }

  Handle remember(Value value) {
    if (values.size() == kMaxValues)
      ir::refuse(b.getLoc(), fmt::format("the function computes more than {} values; a native loop is unrolled, so "
                                         "write a long one with lcd::loop",
                                         kMaxValues));
    values.push_back(value);
    return {serial, static_cast<std::uint32_t>(values.size() - 1)};
  }
  Value recall(Handle handle) {
    if (handle.trace != serial) ir::refuse(b.getLoc(), "this uses a traced value that belongs to another function");
    Value value = values[handle.id];
    if (!value.getParentRegion()->isAncestor(b.getBlock()->getParent()))
      ir::refuse(value.getLoc(), fmt::format("a traced value escapes the loop or branch that declares it, and is used "
                                             "at or after {}; declare it outside and assign to it",
                                             ir::sourceLine(b.getLoc())));
    return value;
  }
  Value variable(Value initial) {
    return ir::VarOp::create(b, ir::VariableType::get(b.getContext(), initial.getType()), initial);
  }
  Handle declare(Value initial) { return remember(variable(initial)); }
  Value get(Value variable) { return ir::GetOp::create(b, variable); }
  Value get(Handle handle) { return get(recall(handle)); }

  Value parameter(Entity::Kind kind, ScalarType type, Role role) {
    signature.entities.push_back({kind, type, role});
    ++signature.parameters;
    const Type declared =
        kind == Entity::Kind::Scalar ? typeOf(type) : ir::ArrayType::get(b.getContext(), typeOf(type));
    return function.front().addArgument(declared, b.getLoc());
  }

  void enter(Block* block) {
    if (++depth > kMaxNesting)
      ir::refuse(b.getLoc(), fmt::format("loops and branches are nested more than {} deep; a breakLoop or continueLoop "
                                         "is a branch around all that follows it",
                                         kMaxNesting));
    b.setInsertionPoint(block->getTerminator());
  }

  void traceInto(Block* block, llvm::function_ref<void()> body) {
    const mlir::OpBuilder::InsertionGuard guard(b);
    const llvm::SaveAndRestore outerDepth(depth);
    enter(block);
    body();
  }

  /// Puts the rest of the current body under the condition that the iteration has not been left.
  void guardRest() {
    enter(scf::IfOp::create(b, get(loops.back().iterationGoesOn), /*withElseRegion=*/false).thenBlock());
  }

  /// Gives the variable that a `breakLoop` clears, or null if the body has none.
  Value traceLoopBody(Operation* loop, Block* body, llvm::function_ref<void()> trace) {
    if (loops.size() == kMaxLoopNesting)
      ir::refuse(loop->getLoc(), fmt::format("loops are nested more than {} deep", kMaxLoopNesting));
    loops.push_back({loop, body});
    traceInto(body, trace);
    return loops.pop_back_val().loopGoesOn;
  }

  scf::WhileOp createWhile(mlir::Location location) {
    return scf::WhileOp::create(
        b, location, mlir::TypeRange(), mlir::ValueRange(),
        [&](mlir::OpBuilder& inner, mlir::Location, mlir::ValueRange) {
          const Value always = arith::ConstantOp::create(inner, location, inner.getBoolAttr(true));
          scf::ConditionOp::create(inner, location, always, mlir::ValueRange());
        },
        [&](mlir::OpBuilder& inner, mlir::Location, mlir::ValueRange) { scf::YieldOp::create(inner, location); });
  }

  /// After a `breakLoop` the condition is not evaluated again.
  void traceCondition(scf::WhileOp loop, Value goesOn, llvm::function_ref<Value()> condition) {
    traceInto(loop.getBeforeBody(), [&] {
      Value holds;
      if (goesOn) {
        const Value result = variable(get(goesOn));
        traceInto(scf::IfOp::create(b, get(result), false).thenBlock(),
                  [&] { ir::SetOp::create(b, result, condition()); });
        holds = get(result);
      } else {
        holds = condition();
      }
      loop.getConditionOp().getConditionMutable().assign(holds);
    });
  }

  /// A counted loop with a `breakLoop` becomes a while loop over a counter.
  void makeBreakable(scf::ForOp counted, Value goesOn) {
    const Value counter = variable(integer(0));
    scf::WhileOp loop = createWhile(counted.getLoc());
    traceCondition(loop, {}, [&] {
      return arith::AndIOp::create(b, get(goesOn), compute(Operator::Less, {get(counter), counted.getUpperBound()}));
    });
    traceInto(loop.getAfterBody(), [&] {
      const Value trip = get(counter);
      counted.getInductionVar().replaceAllUsesWith(trip);
      ir::SetOp::create(b, counter, compute(Operator::Add, {trip, integer(1)}));
      for (Operation& op : llvm::make_early_inc_range(counted.getBody()->without_terminator()))
        op.moveBefore(loop.getYieldOp());
    });
    counted.erase();
  }

  static inline std::atomic<std::uint32_t> traces{0};
  std::uint32_t serial = ++traces;
  mlir::func::FuncOp function;
  Signature& signature;
  Builder b;
  std::vector<Value> values;
  std::vector<Operation*> marks;
  SmallVector<OpenLoop> loops;
  std::size_t depth = 0;
};

thread_local Tracer* active = nullptr;

Tracer& tracer() {
  if (!active) throw InputError("traced values exist only inside the function that is passed to lcd::parallel");
  return *active;
}

Tracer& tracerAt(Location where) {
  tracer().at(where);
  return tracer();
}

}  // namespace

void trace(const std::function<void()>& traceFunction, mlir::func::FuncOp function, Signature& signature) {
  Tracer tracer(function, signature);
  const llvm::scope_exit restore([outer = std::exchange(active, &tracer)] { active = outer; });
  traceFunction();
  function.setType(tracer.b.getFunctionType(function.front().getArgumentTypes(), {}));
}

}  // namespace lcd::frontend

namespace lcd::detail::trace {

using namespace frontend;

Handle scalarParameter(ScalarType type, Role role) {
  return tracer().declare(tracer().parameter(Entity::Kind::Scalar, type, role));
}

Handle arrayParameter(ScalarType element, Role role) {
  return tracer().remember(tracer().parameter(Entity::Kind::Argument, element, role));
}

Handle tensorParameter(ScalarType element, Role role, int rank) {
  const Handle array = arrayParameter(element, role);
  tracer().signature.entities.back().rank = rank;
  return array;
}

Handle partOfParameter(ScalarType element, Role role, std::string_view name) {
  const Handle array = arrayParameter(element, role);
  Entity& part = tracer().signature.entities.back();
  part.name = name;
  part.isPart = true;
  return array;
}

void returnArray(Handle array) {
  Tracer& t = tracer();
  const Value returned = t.recall(array);
  Entity& entity = t.signature.entities[ir::arrayId(returned)];
  if (entity.kind == Entity::Kind::Result) ir::refuse(returned.getLoc(), "this array is returned twice");
  entity.kind = Entity::Kind::Result;
  t.signature.results.push_back(ir::arrayId(returned));
}

Handle integer(ScalarType type, std::int64_t value) {
  Tracer& t = tracer();
  return t.declare(integerConstant(t.b, t.typeOf(type), value));
}

Handle number(ScalarType type, std::complex<double> value) {
  Tracer& t = tracer();
  return t.declare(numberConstant(t.b, t.typeOf(type), value));
}

Handle copy(ScalarType type, Handle source) {
  Tracer& t = tracer();
  return t.declare(convert(t.b, t.get(source), t.typeOf(type)));
}

void assign(Handle variable, Handle source) {
  Tracer& t = tracer();
  ir::SetOp::create(t.b, t.recall(variable), t.get(source));
}

Handle apply(Operator op, ScalarType result, std::initializer_list<Handle> operands) {
  Tracer& t = tracer();
  SmallVector<Value> values;
  for (const Handle operand : operands) values.push_back(t.get(operand));
  return t.declare(applyOperator(t.b, op, t.typeOf(result), values));
}

std::uint32_t mark() {
  Tracer& t = tracer();
  t.marks.push_back(t.b.getInsertionPoint()->getPrevNode());
  return t.marks.size() - 1;
}

Handle shortCircuit(Handle left, bool runRightIf, std::uint32_t mark, Handle right) {
  Tracer& t = tracer();
  Operation* lastOfLeft = t.marks[mark];
  if (lastOfLeft->getBlock() != t.b.getBlock()) ir::refuse(t.b.getLoc(), "an operand of && or || cannot leave a loop");
  const Value result = t.recall(left);
  Operation* decision = t.get(result).getDefiningOp();
  auto branch = scf::IfOp::create(t.b, decision->getResult(0), /*withElseRegion=*/true);
  Block* rightSide = runRightIf ? branch.thenBlock() : branch.elseBlock();
  while (lastOfLeft->getNextNode() != decision) lastOfLeft->getNextNode()->moveBefore(rightSide->getTerminator());
  t.traceInto(rightSide, [&] { ir::SetOp::create(t.b, result, t.get(right)); });
  return t.declare(t.get(result));
}

Handle createArray(ScalarType element, Handle size, Handle fill, Location where) {
  Tracer& t = tracerAt(where);
  const auto type = ir::ArrayType::get(t.b.getContext(), t.typeOf(element));
  const Handle array = t.remember(ir::AllocOp::create(t.b, type, t.get(size), t.signature.entities.size()));
  t.signature.entities.push_back(
      {Entity::Kind::Scratch, element, Role::Out, "the array of " + ir::sourceLine(t.b.getLoc())});
  const Handle zero = integer(ScalarType::Int64, 0);
  loop("", zero, size, integer(ScalarType::Int64, 1), [&](Handle k) { store(array, k, fill, where); }, where);
  return array;
}

Handle size(Handle array) {
  Tracer& t = tracer();
  const Value value = t.recall(array);
  if (auto alloc = value.getDefiningOp<ir::AllocOp>()) return t.declare(alloc.getSize());
  return t.declare(ir::SizeOp::create(t.b, value, nullptr));
}

Handle shapeWord(Handle array, int word) {
  Tracer& t = tracer();
  return t.declare(ir::SizeOp::create(t.b, t.recall(array), t.b.getI32IntegerAttr(word)));
}

Handle element(Handle offset, Handle first, std::span<const Handle> subscripts, std::span<const Handle> extents) {
  Tracer& t = tracer();
  SmallVector<Value> operands{t.get(offset), t.get(first)};
  for (const auto list : {subscripts, extents})
    for (const Handle handle : list) operands.push_back(t.get(handle));
  return t.declare(ir::ElementOp::create(t.b, t.b.getI64Type(), operands));
}

Handle load(Handle array, Handle index, Location where) {
  Tracer& t = tracerAt(where);
  const Value from = t.recall(array);
  const Role role = t.signature.entities[ir::arrayId(from)].role;
  const Value loaded = ir::LoadOp::create(t.b, from, t.get(index), role == Role::Pattern || role == Role::Fixed);
  return t.declare(loaded.getType().isInteger() ? convert(t.b, loaded, t.b.getI64Type()) : loaded);
}

void store(Handle array, Handle index, Handle value, Location where) {
  Tracer& t = tracerAt(where);
  const Value to = t.recall(array);
  const Value stored = convert(t.b, t.get(value), ir::elementOf(to));
  ir::StoreOp::create(t.b, to, t.get(index), stored);
}

Handle atomic(Atomic kind, Handle array, Handle index, Handle value, Handle expected, Location where) {
  Tracer& t = tracerAt(where);
  const Value in = t.recall(array);
  const Type type = ir::elementOf(in);
  const Value operand = convert(t.b, t.get(value), type);
  const Value compared = convert(t.b, t.get(expected), type);
  const Value old = ir::AtomicOp::create(t.b, in, t.get(index), operand, compared, static_cast<int>(kind));
  return t.declare(type.isInteger() ? convert(t.b, old, t.b.getI64Type()) : old);
}

void loop(std::string_view name, Handle begin, Handle end, Handle step, const std::function<void(Handle)>& body,
          Location where) {
  Tracer& t = tracerAt(where);
  const Value first = t.get(begin);
  const Value last = t.get(end);
  const Value stride = t.get(step);
  const Value zero = t.integer(0);
  const Value one = t.integer(1);
  ir::RequireOp::create(t.b, t.compute(Operator::NotEqual, {stride, zero}), first,
                        ir::sourceLine(t.b.getLoc()) + ": zero step in the loop from");

  // With a constant step, all of this folds to a subtraction and perhaps a division.
  const Value ascends = t.compute(Operator::Less, {zero, stride});
  const Value forward = t.compute(Operator::Subtract, {last, first});
  const Value distance = t.compute(Operator::Select, {ascends, forward, t.compute(Operator::Subtract, {first, last})});
  const Value magnitude = t.compute(Operator::Max, {t.compute(Operator::Abs, {stride}), one});
  const Value hasRest = t.compute(Operator::Less, {zero, arith::RemSIOp::create(t.b, distance, magnitude)});
  const Value trips = t.compute(Operator::Add, {hasRest, arith::DivSIOp::create(t.b, distance, magnitude)});

  const mlir::Location named = name.empty() ? t.b.getLoc() : mlir::NameLoc::get(t.b.getStringAttr(name), t.b.getLoc());
  auto counted = scf::ForOp::create(t.b, named, zero, trips, one);
  const Value goesOn = t.traceLoopBody(counted, counted.getBody(), [&] {
    const Value offset = t.compute(Operator::Multiply, {counted.getInductionVar(), stride});
    body(t.declare(t.compute(Operator::Add, {first, offset})));
  });
  if (!goesOn) return;
  // A loop that counts on its break may have a bound so far away that the distance overflows.
  const Value runs = t.compute(
      Operator::Select, {ascends, t.compute(Operator::Less, {first, last}), t.compute(Operator::Less, {last, first})});
  const Value saturated =
      t.compute(Operator::Select, {t.compute(Operator::Less, {distance, zero}), t.integer(INT64_MAX), trips});
  counted.setUpperBound(t.compute(Operator::Select, {runs, saturated, zero}));
  t.makeBreakable(counted, goesOn);
}

void loopWhile(const std::function<Handle()>& condition, const std::function<void()>& body, Location where) {
  Tracer& t = tracerAt(where);
  scf::WhileOp loop = t.createWhile(t.b.getLoc());
  const Value goesOn = t.traceLoopBody(loop, loop.getAfterBody(), body);
  auto outerLoops = std::exchange(t.loops, {});
  t.traceCondition(loop, goesOn, [&] { return t.get(condition()); });
  t.loops = std::move(outerLoops);
}

void leaveIteration(bool leaveLoop, Location where) {
  Tracer& t = tracerAt(where);
  if (t.loops.empty()) ir::refuse(t.b.getLoc(), "breakLoop and continueLoop must stand in the body of a loop");
  OpenLoop& loop = t.loops.back();
  const auto clear = [&](Value& flag, Operation* declareBefore) {
    if (!flag) {
      const mlir::OpBuilder::InsertionGuard guard(t.b);
      t.b.setInsertionPoint(declareBefore);
      flag = t.variable(t.boolean(true));
    }
    ir::SetOp::create(t.b, flag, t.boolean(false));
  };
  clear(loop.iterationGoesOn, &loop.body->front());
  if (leaveLoop) clear(loop.loopGoesOn, loop.op);
  ++loop.exits;
  t.guardRest();
}

void branch(Handle condition, const std::function<void()>& then, const std::function<void()>& otherwise,
            Location where) {
  Tracer& t = tracerAt(where);
  const auto exits = [&] { return t.loops.empty() ? 0 : t.loops.back().exits; };
  const int exitsBefore = exits();
  auto op = scf::IfOp::create(t.b, t.get(condition), /*withElseRegion=*/true);
  t.traceInto(op.thenBlock(), then);
  t.traceInto(op.elseBlock(), otherwise);
  if (exits() != exitsBefore) t.guardRest();
}

void require(Handle condition, std::string_view message, Handle index, Location where) {
  Tracer& t = tracerAt(where);
  const Value holds = t.get(condition);
  ir::RequireOp::create(t.b, holds, t.get(index), llvm::StringRef(message));
}

}  // namespace lcd::detail::trace
