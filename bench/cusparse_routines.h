#pragma once

// The routines that the baselines on CUDA are made of.

#include "bench/cusparse_handles.h"
#include "lcd/factorization.h"

namespace lcd::bench {

/// How SpSV is told to read a triangle's arrays.
struct Reading {
  Storage storage;
  Triangle triangle;
  cusparseOperation_t operation = CUSPARSE_OPERATION_NON_TRANSPOSE;
  cusparseDiagType_t diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
};

Routine planSpsv(const Library& library, const SharedMatrix& matrix, Reading reading, DeviceArray<double>& input,
                 DeviceArray<double>& output, const Device& device);

/// `target` = `alpha` A `source` + `beta` `target`.
Routine planSpmv(const Library& library, const SharedMatrix& matrix, cusparseSpMVAlg_t algorithm, double alpha,
                 DeviceArray<double>& source, double beta, DeviceArray<double>& target, const Device& device);

/// Factorizes `values`, which belong to the pattern of `matrix`, in place.
Routine planFactorization(const Library& library, Factorization kind, cusparseSolvePolicy_t policy,
                          const SharedMatrix& matrix, double* values, const Device& device);

/// The problem's method: with IC0, ILU0 or block ILU0, or else with Jacobi.
std::vector<Setting> krylovSettings(const Library& library, const Problem& problem, Operands& operands, bool jacobi);

}  // namespace lcd::bench
