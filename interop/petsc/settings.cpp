#include "interop/petsc/settings.h"

#include <array>
#include <string_view>

namespace lcd::petsc {
namespace {

// In the order of the enumerators.
constexpr std::array kKinds{"ilu", "icc", "sor"};
constexpr std::array kTargets{"auto", "cuda", "hip", "cpu", "sim32", "sim64"};
constexpr std::array kSweeps{"forward", "backward", "symmetric"};

// PETSc's macros for options need a variable named PetscOptionsObject.

template <class Enum, std::size_t N>
PetscErrorCode readChoice(PetscOptionItems* PetscOptionsObject, const char* option, const char* help,
                          const std::array<const char*, N>& names, Enum& choice) {
  auto index = static_cast<PetscInt>(choice);
  PetscFunctionBegin;
  PetscCall(PetscOptionsEList(option, help, nullptr, names.data(), N, names[index], &index, nullptr));
  choice = static_cast<Enum>(index);
  PetscFunctionReturn(0);
}

PetscErrorCode readFactorization(PetscOptionItems* PetscOptionsObject, Settings& settings) {
  MPI_Comm comm = PetscOptionsObject->comm;
  auto shift = static_cast<PetscEnum>(settings.shiftType());
  PetscBool hasShift = PETSC_FALSE;
  PetscInt levels = 0;
  std::array<char, 64> ordering{MATORDERINGNATURAL};
  PetscFunctionBegin;
  PetscCall(PetscOptionsEnum("-pc_factor_shift_type", "How to mend a bad pivot", nullptr, MatFactorShiftTypes, shift,
                             &shift, &hasShift));
  if (hasShift) settings.shift = static_cast<MatFactorShiftType>(shift);
  PetscCall(PetscOptionsReal("-pc_factor_shift_amount", "What a nonzero or inblocks shift adds", nullptr,
                             settings.shiftAmount, &settings.shiftAmount, nullptr));
  PetscCall(PetscOptionsReal("-pc_factor_zeropivot", "Below this a pivot is shifted", nullptr, settings.zeroPivot,
                             &settings.zeroPivot, nullptr));
  PetscCall(PetscOptionsInt("-pc_factor_levels", "Only 0", nullptr, levels, &levels, nullptr));
  PetscCheck(levels == 0, comm, PETSC_ERR_SUP, "lcd factorizes without fill, so -pc_factor_levels must be 0");
  PetscCall(PetscOptionsString("-pc_factor_mat_ordering_type", "Only natural", nullptr, MATORDERINGNATURAL,
                               ordering.data(), ordering.size(), nullptr));
  PetscCheck(std::string_view(ordering.data()) == MATORDERINGNATURAL, comm, PETSC_ERR_SUP,
             "lcd keeps the matrix's order, so -pc_factor_mat_ordering_type must be natural");
  PetscFunctionReturn(0);
}

PetscErrorCode readRelaxation(PetscOptionItems* PetscOptionsObject, Settings& settings) {
  MPI_Comm comm = PetscOptionsObject->comm;
  PetscReal shift = 0;
  PetscFunctionBegin;
  PetscCall(
      PetscOptionsReal("-pc_sor_omega", "Above 0 and below 2", nullptr, settings.omega, &settings.omega, nullptr));
  PetscCall(PetscOptionsBoundedInt("-pc_sor_its", "Exchanges of the halo", nullptr, settings.iterations,
                                   &settings.iterations, nullptr, 1));
  PetscCall(PetscOptionsBoundedInt("-pc_sor_lits", "Sweeps after each exchange", nullptr, settings.localIterations,
                                   &settings.localIterations, nullptr, 1));
  PetscCall(PetscOptionsReal("-pc_sor_diagonal_shift", "Only 0", nullptr, shift, &shift, nullptr));
  PetscCheck(shift == 0, comm, PETSC_ERR_SUP, "lcd does not shift SOR, so -pc_sor_diagonal_shift must be 0");
  for (const std::string prefix : {"-pc_sor_", "-pc_sor_local_"}) {
    for (std::size_t sweep = 0; sweep < kSweeps.size(); ++sweep) {
      PetscBool chosen = PETSC_FALSE;
      PetscCall(PetscOptionsBool((prefix + kSweeps[sweep]).c_str(), "The direction of a sweep over each rank's rows",
                                 nullptr, chosen, &chosen, nullptr));
      if (chosen) settings.sweep = static_cast<Sweep>(sweep);
    }
  }
  PetscFunctionReturn(0);
}

}  // namespace

PetscErrorCode Settings::read(PetscOptionItems* PetscOptionsObject) {
  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "lcd options");
  PetscCall(readChoice(PetscOptionsObject, "-pc_lcd_type", "The preconditioner", kKinds, kind));
  PetscCall(readChoice(PetscOptionsObject, "-pc_lcd_target", "Where it runs", kTargets, target));
  PetscCall(PetscOptionsInt("-pc_lcd_device", "The GPU; by default each rank of a machine takes the next", nullptr,
                            device, &device, nullptr));
  PetscCall(PetscOptionsInt("-pc_lcd_expected_runs", "How often it will be applied; by default many times", nullptr,
                            expectedRuns, &expectedRuns, nullptr));
  PetscCall(kind == Kind::Sor ? readRelaxation(PetscOptionsObject, *this)
                              : readFactorization(PetscOptionsObject, *this));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(0);
}

PetscErrorCode Settings::view(PetscViewer viewer) const {
  PetscFunctionBegin;
  if (kind == Kind::Sor)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  sor: %s, omega %g, its %" PetscInt_FMT ", lits %" PetscInt_FMT "\n",
                                     kSweeps[static_cast<int>(sweep)], double{omega}, iterations, localIterations));
  else
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: no fill, shift %s\n", kKinds[static_cast<int>(kind)],
                                     MatFactorShiftTypes[shiftType()]));
  PetscFunctionReturn(0);
}

}  // namespace lcd::petsc
