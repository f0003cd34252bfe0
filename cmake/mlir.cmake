# Finds LLVM and MLIR 22, and defines lcd_mlir_component. Both are linked statically: with the shared libMLIR, hidden
# symbols silently break trait lookups.
function(lcd_is_llvm_22 is_valid program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE version)
  if(NOT version MATCHES "^22\\.")
    set(${is_valid} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config NAMES_PER_DIR VALIDATOR lcd_is_llvm_22 REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --prefix OUTPUT_VARIABLE LLVM_PREFIX OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(MLIR REQUIRED CONFIG HINTS ${LLVM_PREFIX}/lib/cmake/mlir)
find_package(LLD REQUIRED CONFIG HINTS ${LLVM_PREFIX}/lib/cmake/lld)

# Debian's archives name the shared libraries, and Polly, as dependencies.
foreach(archive IN LISTS MLIR_EXPORTED_TARGETS ITEMS lldELF lldCommon)
  get_target_property(dependencies ${archive} INTERFACE_LINK_LIBRARIES)
  if(dependencies)
    list(REMOVE_ITEM dependencies LLVM MLIR)
    set_target_properties(${archive} PROPERTIES INTERFACE_LINK_LIBRARIES "${dependencies}")
  endif()
endforeach()
set_target_properties(LLVMExtensions PROPERTIES INTERFACE_LINK_LIBRARIES LLVMSupport)

llvm_map_components_to_libnames(llvm_archives NVPTX AMDGPU native OrcJIT Passes FrontendOpenMP LTO DTLTO Option)
target_link_libraries(lcd PRIVATE
  MLIRArithToLLVM MLIRComplexToLLVM MLIRComplexToStandard MLIRControlFlowToLLVM MLIRMathToLLVM MLIRSCFToControlFlow
  MLIRUBToLLVM MLIRReconcileUnrealizedCasts MLIRFuncDialect MLIRTransforms MLIRBuiltinToLLVMIRTranslation
  MLIRLLVMToLLVMIRTranslation lldELF ${llvm_archives})
target_link_options(lcd PRIVATE -B${LLVM_TOOLS_BINARY_DIR} -fuse-ld=lld)

# lld, which links AMD code objects, names every back end, and Polly for link-time optimisation. lcd uses none of these.
set(left_out ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM left_out NVPTX AMDGPU ${LLVM_NATIVE_ARCH})
foreach(back_end IN LISTS left_out)
  foreach(part IN ITEMS TargetInfo Target TargetMC AsmPrinter AsmParser)
    target_link_options(lcd PRIVATE LINKER:--defsym=LLVMInitialize${back_end}${part}=lcdLeftOut)
  endforeach()
endforeach()
target_link_options(lcd PRIVATE LINKER:--defsym=_Z18getPollyPluginInfov=lcdLeftOut)

# A component that includes MLIR. The first one precompiles the headers for the rest.
function(lcd_mlir_component name)
  lcd_component(${name} ${ARGN})
  target_include_directories(lcd_${name} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
  # Compile time matters more than the speed of code that only builds IR.
  target_compile_options(lcd_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  if(name STREQUAL frontend)
    target_precompile_headers(lcd_frontend PRIVATE ${PROJECT_SOURCE_DIR}/frontend/dialect.h)
    target_compile_options(lcd_frontend PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  else()
    target_precompile_headers(lcd_${name} REUSE_FROM lcd_frontend)
  endif()
endfunction()
