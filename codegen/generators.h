#pragma once

// Each gives a module, as text, with one function whose words are described in abi.h.

#include "analysis/dependences.h"
#include "analysis/formulas.h"
#include "analysis/nests.h"
#include "codegen/kernel_variants.h"
#include "codegen/target.h"

namespace lcd::codegen {

/// The host code. For each phase it writes the scalars and the task counts to its buffer, and calls `Launch`.
std::string generateLauncher(const frontend::Program& program);

/// The structure of one mapped loop, streaming the accesses that the analysis could not rule out.
std::string generateTaskInspector(const frontend::Program& program, const analysis::Structure& structure,
                                  const analysis::TaskAnalysis& analysis);

/// The structure of a phase, with each value replaced by a reference to the record that computes it.
std::string generateDataflowInspector(const frontend::Program& program, const analysis::Structure& structure,
                                      ir::PhaseOp phase, const analysis::Formulas& formulas);

std::string generateDirectKernel(const frontend::Program& program, const analysis::Structure& structure,
                                 const analysis::TaskAnalysis& analysis, const DirectVariant& variant);

/// The direct form for a loop that has `analysis::LateValues`, with each value as its own flag.
std::string generateGatherKernel(const frontend::Program& program, const analysis::Structure& structure,
                                 const analysis::TaskAnalysis& analysis, const DirectVariant& variant);

/// Finds the levels of such a loop's tasks, if the pattern arguments alone tell what they wait for.
std::string generateLevelKernel(const frontend::Program& program, const analysis::Structure& structure,
                                const analysis::TaskAnalysis& analysis, const DirectVariant& variant);

std::string generateNestKernel(const frontend::Program& program, const analysis::Nest& nest,
                               const NestVariant& variant);

std::string generatePackedKernel(const frontend::Program& program, ir::PhaseOp phase,
                                 const analysis::Formulas& formulas, const PackedVariant& variant);

/// The sync-free packed form on a CPU.
std::string generateStreamKernel(const frontend::Program& program, ir::PhaseOp phase,
                                 const analysis::Formulas& formulas, const PackedVariant& variant);

/// Gathers the coefficients and constants into execution order.
std::string generateRefreshKernel(const frontend::Program& program, const RefreshVariant& variant);

/// Computes the coefficients of the loop's own rows. `fixedScalars` tells which of the phase's scalars stay as planned.
std::string generateSlopeKernel(const frontend::Program& program, ir::PhaseOp phase, const analysis::Formulas& formulas,
                                const std::vector<bool>& fixedScalars, const SlopeVariant& variant);

/// Does a `StageTask`.
std::string generateStageKernel(const frontend::Program& program, const StageVariant& variant);

}  // namespace lcd::codegen
