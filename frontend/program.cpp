#include "frontend/program.h"

#include <mlir/Dialect/UB/IR/UBOps.h>
#include <mlir/Transforms/Passes.h>

#include "frontend/headroom.h"
#include "frontend/passes.h"
#include "lcd/error.h"

namespace lcd::frontend {
namespace {

// Each array and scalar takes three words of a kernel's 4 KB of parameters.
constexpr int kMaxSharedEntities = 128;
constexpr std::int64_t kMaxLocalElements = 4096;
constexpr std::size_t kMaxSites = 1 << 16;
// Each has a check of its index, and LLVM's memory grows with the square of those.
constexpr std::size_t kMaxAccesses = 2048;

void simplify(mlir::func::FuncOp function) {
  auto passes = mlir::PassManager::on<mlir::func::FuncOp>(function.getContext());
  for (int round = 0; round < 2; ++round) {
    passes.addPass(mlir::createCanonicalizerPass());
    passes.addPass(mlir::createCSEPass());
  }
  if (mlir::failed(passes.run(function))) throw InternalError("the traced function is malformed");
}

/// A plain access beside an atomic one would race with it.
void checkAtomic(ir::AtomicOp atomic) {
  if (ir::isLocal(atomic.getArray()))
    ir::refuse(atomic.getLoc(), "this array belongs to one iteration, so it needs no atomic operation");
  auto tasks = atomic->getParentOfType<ir::TasksOp>();
  if (ir::isSingleTask(tasks)) return;
  for (Operation* user : atomic.getArray().getUsers())
    if (isa<ir::LoadOp, ir::StoreOp>(user) && tasks->isAncestor(user))
      ir::refuse(user->getLoc(), fmt::format("the same loop changes this array atomically, at {}, so this access must "
                                             "be atomic too",
                                             ir::sourceLine(atomic.getLoc())));
}

std::pair<mlir::Location, mlir::Attribute> siteKey(Operation* op) {
  if (auto require = dyn_cast<ir::RequireOp>(op)) return {op->getLoc(), require.getMessageAttr()};
  return {op->getLoc(), mlir::Builder(op).getI32IntegerAttr(ir::arrayId(op->getOperand(0)))};
}

}  // namespace

std::unique_ptr<mlir::MLIRContext> createContext() {
  requireHeadroom();
  auto context = std::make_unique<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED);
  context->loadDialect<ir::LcdDialect, arith::ArithDialect, scf::SCFDialect, mlir::math::MathDialect,
                       mlir::complex::ComplexDialect, mlir::func::FuncDialect, mlir::ub::UBDialect,
                       mlir::LLVM::LLVMDialect>();
  return context;
}

Type mlirType(mlir::MLIRContext* context, ScalarType type) {
  mlir::Builder builder(context);
  switch (type) {
    case ScalarType::Bool: return builder.getI1Type();
    case ScalarType::Int32: return builder.getI32Type();
    case ScalarType::Int64: return builder.getI64Type();
    case ScalarType::Float: return builder.getF32Type();
    case ScalarType::Double: return builder.getF64Type();
    case ScalarType::ComplexFloat: return mlir::ComplexType::get(builder.getF32Type());
    case ScalarType::ComplexDouble: return mlir::ComplexType::get(builder.getF64Type());
  }
  throw InternalError("unknown scalar type");
}

ScalarType scalarType(Type type) {
  auto candidate = ScalarType::Bool;
  while (mlirType(type.getContext(), candidate) != type) candidate = ScalarType(static_cast<int>(candidate) + 1);
  return candidate;
}

std::vector<ir::PhaseOp> phasesOf(mlir::func::FuncOp function) {
  std::vector<ir::PhaseOp> phases;
  function.walk([&](ir::PhaseOp phase) { phases.push_back(phase); });
  return phases;
}

Program::Program(const std::function<void()>& traceFunction, const std::string& blockMap,
                 const std::vector<std::string>& argumentNames)
    : context_(createContext()) {
  mlir::Builder builder(context());
  function_ = mlir::func::FuncOp::create(builder.getUnknownLoc(), "loop_nest", builder.getFunctionType({}, {}));
  trace(traceFunction, function(), signature_);

  nameParameters(argumentNames);
  const auto listLoops = [&](bool innerOnly) {
    loopNames_.clear();
    function().walk([&](Operation* op) {
      std::string name = ir::nameOf(op);
      if (!name.empty() && (!innerOnly || op->getParentOfType<ir::TasksOp>())) loopNames_.push_back(std::move(name));
    });
  };
  listLoops(false);
  if (!blockMap.empty() && !hasLoop(blockMap))
    ir::refuse(function().getLoc(), fmt::format("block_map names \"{}\", but no loop has that name", blockMap));

  dropConstantChecks(function());
  mapTasks(function(), blockMap, signature_);
  listLoops(true);
  promoteVariables(function().front());
  simplify(function());
  checkNarrowedExtrema(function());
  function().walk(checkAtomic);
  formPhases(function());
  describeArrays();
  listSites();
}

void Program::nameParameters(const std::vector<std::string>& names) {
  const auto parameters = std::span(signature_.entities).first(signature_.parameters);
  const std::size_t count = std::ranges::count(parameters, false, &Entity::isPart);
  if (!names.empty() && names.size() != count)
    throw InputError(
        fmt::format("argument_names has {} names, but the function has {} parameters", names.size(), count));
  std::string whole;
  for (std::size_t next = 0; Entity& entity : parameters) {
    if (!entity.isPart) whole = names.empty() ? fmt::format("argument {}", next) : names[next];
    entity.name = entity.isPart ? fmt::format("the {} of {}", entity.name, whole) : whole;
    next += !entity.isPart;
  }
}

void Program::describeArrays() {
  function().walk([&](Operation* op) {
    if (ir::isWrite(op)) signature_.entities[ir::arrayId(op->getOperand(0))].written = true;
  });
  for (Entity& entity : signature_.entities)
    if (entity.kind == Entity::Kind::Scratch) entity.kind = Entity::Kind::Local;
  function().walk([&](ir::AllocOp alloc) {
    Entity& entity = signature_.entities[alloc.getId()];
    if (!ir::isLocal(alloc)) {
      if (entity.kind == Entity::Kind::Local) entity.kind = Entity::Kind::Scratch;
      return;
    }
    const auto size = mlir::getConstantIntValue(alloc.getSize());
    if (!size || *size < 0 || *size > kMaxLocalElements)
      ir::refuse(alloc.getLoc(), fmt::format("an array created inside a task needs a constant size of 0 to {}; create "
                                             "a larger one before the loop",
                                             kMaxLocalElements));
  });
  for (Entity& entity : signature_.entities) {
    if (entity.kind == Entity::Kind::Local) continue;
    entity.slot = signature_.slots++;
    if (entity.rank) signature_.slots += (1 + 2 * entity.rank + 2) / 3;
  }
  if (signature_.slots > kMaxSharedEntities)
    ir::refuse(function().getLoc(), fmt::format("{} parameters, arrays and variables are shared between tasks; the "
                                                "limit is {}",
                                                signature_.slots, kMaxSharedEntities));
}

void Program::listSites() {
  llvm::DenseMap<Operation*, std::size_t> accessesOfLoop;
  function().walk([&](Operation* op) {
    if (!ir::isAccess(op) && !isa<ir::RequireOp>(op)) return;
    if (ir::isAccess(op) && !ir::isLocal(op->getOperand(0)) &&
        ++accessesOfLoop[op->getParentOfType<ir::TasksOp>()] > kMaxAccesses)
      ir::refuse(op->getLoc(), fmt::format("a loop can have at most {} accesses to shared arrays; a native loop is "
                                           "unrolled, so write a long one with lcd::loop",
                                           kMaxAccesses));
    if (!sites_.try_emplace(siteKey(op), signature_.sites.size()).second) return;
    if (signature_.sites.size() == kMaxSites)
      ir::refuse(op->getLoc(), fmt::format("a function can fail in at most {} places", kMaxSites));
    Site& site = signature_.sites.emplace_back(Site{ir::sourceLine(op->getLoc())});
    if (auto require = dyn_cast<ir::RequireOp>(op))
      site.message = require.getMessage();
    else
      site.array = ir::arrayId(op->getOperand(0));
  });
}

int Program::siteOf(Operation* op) const { return sites_.at(siteKey(op)); }

}  // namespace lcd::frontend
