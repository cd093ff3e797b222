#pragma once

#include <cstddef>

#include "model/weights/tensor.h"

// The parts of a base's matrix that some ways of starting LoRA move into the adapter. Each function
// gives `rank` orthonormal rows, or fewer if the matrix has no more.
namespace paddock::weights {

// PiSSA: the right singular vectors of the largest values. Throws Invalid if they do not settle.
Tensor leading_singular_vectors(const Tensor& matrix, size_t rank, int threads);

// OLoRA: a basis of the first columns, as a QR decomposition begins.
Tensor basis_of_first_columns(const Tensor& matrix, size_t rank);

}  // namespace paddock::weights
