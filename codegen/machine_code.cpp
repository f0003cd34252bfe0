#include "codegen/machine_code.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Passes/PassBuilder.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h>
#include <mlir/Conversion/ComplexToStandard/ComplexToStandard.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/Passes.h>

#include <mutex>
#include <shared_mutex>

#include "codegen/disk_cache.h"
#include "codegen/jumps.h"
#include "codegen/linker.h"
#include "codegen/target.h"
#include "frontend/headroom.h"

namespace lcd::codegen {
namespace {

/// Compilations share LLVM's global state, and the linker needs it to itself.
std::shared_mutex llvmState;

std::unique_ptr<llvm::Module> lowerToLlvm(const std::string& text, llvm::LLVMContext& llvmContext) {
  const auto context = frontend::createContext();
  mlir::registerBuiltinDialectTranslation(*context);
  mlir::registerLLVMDialectTranslation(*context);
  std::string diagnostics;
  const mlir::ScopedDiagnosticHandler handler(
      context.get(), [&](mlir::Diagnostic& diagnostic) { diagnostics += diagnostic.str() + "\n"; });

  mlir::PassManager passes(context.get());
  passes.enableVerifier(false);
  passes.addPass(mlir::createCSEPass());
  passes.addPass(mlir::createConvertComplexToStandardPass());
  passes.addPass(mlir::createSCFToControlFlowPass());
  passes.addPass(mlir::createConvertMathToLLVMPass());
  passes.addPass(mlir::createConvertComplexToLLVMPass());
  passes.addPass(mlir::createArithToLLVMConversionPass());
  passes.addPass(mlir::createConvertControlFlowToLLVMPass());
  passes.addPass(mlir::createUBToLLVMConversionPass());
  passes.addPass(mlir::createReconcileUnrealizedCastsPass());

  auto module = mlir::parseSourceString<mlir::ModuleOp>(text, context.get());
  auto lowered =
      module && mlir::succeeded(passes.run(*module)) ? translateModuleToLLVMIR(*module, llvmContext) : nullptr;
  if (!lowered) throw InternalError("generated code does not compile: " + diagnostics);
  resolveJumps(*lowered);
  return lowered;
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  // The generators unroll what should be unrolled; copies of polling loops would only cost time.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = false;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
}

/// Without this, LLVM ends the process when a kernel is beyond a limit of the device.
void collectError(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer << " ");
}

std::string translate(const std::string& text, llvm::TargetMachine& machine, llvm::CodeGenFileType fileType) {
  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(collectError, &errors);
  const auto module = lowerToLlvm(text, context);
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  optimise(*module, machine);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, fileType)) throw InternalError("LLVM cannot emit code");
  passes.run(*module);
  if (!errors.empty())
    throw DeviceError("the loop does not compile for " + machine.getTargetCPU().str() + ":" + errors);
  return std::string(code);
}

std::string compile(const std::string& text, const TargetInfo& target, const std::string& arch,
                    llvm::CodeGenFileType fileType) {
  const std::shared_lock lock(llvmState);
  frontend::requireHeadroom();
  const auto machine = target.createMachine(arch);
  return cachedOnDisk({text, machine->getTargetTriple().str(), machine->getTargetCPU(),
                       machine->getTargetFeatureString(), std::to_string(static_cast<int>(fileType))},
                      [&] { return translate(text, *machine, fileType); });
}

template <class T>
T orThrow(llvm::Expected<T> result) {
  if (!result) throw DeviceError("cannot load generated code: " + llvm::toString(result.takeError()));
  return std::move(*result);
}

}  // namespace

std::string assemblyOf(const std::string& module, const DeviceFacts& device) {
  return compile(module, targetInfo(device), device.arch, llvm::CodeGenFileType::AssemblyFile);
}

std::string codeObjectOf(const std::string& module, const DeviceFacts& device) {
  const std::string object = compile(module, targetInfo(device), device.arch, llvm::CodeGenFileType::ObjectFile);
  const std::scoped_lock lock(llvmState);
  return linkSharedObject(object);
}

HostFunction::HostFunction(const std::string& module) {
  const std::string object = compile(module, cpuTarget(), "", llvm::CodeGenFileType::ObjectFile);
  const std::shared_lock lock(llvmState);
  const std::shared_ptr jit =
      orThrow(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
  llvm::cantFail(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  entry_ = orThrow(jit->lookup("entry")).toPtr<decltype(entry_)>();
  jit_ = jit;
}

}  // namespace lcd::codegen
