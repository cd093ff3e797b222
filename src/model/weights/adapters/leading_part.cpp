#include "model/weights/adapters/leading_part.h"

#include <Eigen/Eigenvalues>

#include <algorithm>
#include <optional>
#include <random>
#include <utility>

#include "base/error.h"
#include "base/thread_pool.h"
#include "model/weights/adapters/update_math.h"

namespace paddock::weights {
namespace {

using Eigen::Index;
using Eigen::VectorXd;
using Basis = std::vector<VectorXd>;

// Below this share of a vector's length, what is left of it is rounding error.
constexpr double kNothingLeft = 1e-10;

// Returns the length of what is left, which then has the length 1; or 0 if nothing is.
double make_orthonormal(VectorXd& vector, const Basis& basis) {
  const double before = vector.norm();
  // One pass leaves rounding errors that later vectors would magnify.
  for (int pass = 0; pass < 2; ++pass) {
    for (const VectorXd& known : basis) vector -= known.dot(vector) * known;
  }
  const double length = vector.norm();
  if (length <= kNothingLeft * before) return 0;
  vector /= length;
  return length;
}

Tensor as_rows(const Basis& basis, size_t length) {
  if (basis.empty()) return zero_matrix(1, length);
  std::vector<float> values;
  for (const VectorXd& vector : basis) {
    for (const double value : vector) values.push_back(static_cast<float>(value));
  }
  return tensor_of(std::move(values), basis.size());
}

// transpose(matrix) * matrix * vector. The sums keep one order with any number of threads.
VectorXd times_gram_matrix(const Tensor& matrix, const VectorXd& vector, ThreadPool& pool) {
  constexpr size_t kShares = 32;
  Basis sums(kShares, VectorXd::Zero(vector.size()));
  pool.for_each(kShares, [&](size_t share, int) {
    Eigen::VectorXf row(vector.size());
    for (size_t index = share; index < matrix.rows; index += kShares) {
      kernels::decode_row(matrix.type, matrix.row(index), {row.data(), matrix.columns});
      sums[share] += row.cast<double>().dot(vector) * row.cast<double>();
    }
  });
  for (size_t share = 1; share < kShares; ++share) sums.front() += sums[share];
  return sums.front();
}

// Lanczos's method: in its basis the Gram matrix is tridiagonal.
struct Lanczos {
  Basis basis;
  std::vector<double> diagonal;
  std::vector<double> beside;  // the last is the length of what the basis does not reach

  // The leading eigenvectors, if they have settled.
  std::optional<Basis> leading(size_t rank) const {
    constexpr double kTolerance = 1e-8;
    const auto size = static_cast<Index>(basis.size());
    Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
    solver.computeFromTridiagonal(VectorXd::Map(diagonal.data(), size),
                                  VectorXd::Map(beside.data(), size - 1));
    Basis found;
    for (Index which = size - 1; which >= 0 && found.size() < rank; --which) {
      const auto weights = solver.eigenvectors().col(which);
      const double error = std::abs(beside.back() * weights[size - 1]);
      if (error > kTolerance * std::abs(solver.eigenvalues()[which])) return {};
      VectorXd& vector = found.emplace_back(VectorXd::Zero(basis.front().size()));
      for (Index i = 0; i < size; ++i) vector += weights[i] * basis[i];
    }
    return found;
  }
};

}  // namespace

// A whole decomposition of each matrix of a large model would take days.
Tensor leading_singular_vectors(const Tensor& matrix, size_t rank, int threads) {
  const size_t max_steps = 8 * rank + 400;
  const size_t steps_between_checks = std::max<size_t>(rank / 2, 16);
  ThreadPool pool(threads);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): artifacts must be repeatable
  VectorXd next(matrix.columns);
  for (double& value : next) value = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  next.normalize();

  Lanczos lanczos;
  for (size_t step = 1; step <= max_steps && next.allFinite(); ++step) {
    lanczos.basis.push_back(next);
    next = times_gram_matrix(matrix, next, pool);
    lanczos.diagonal.push_back(next.dot(lanczos.basis.back()));
    lanczos.beside.push_back(make_orthonormal(next, lanczos.basis));
    const bool is_due = step > rank && step % steps_between_checks == 0;
    if (!is_due && lanczos.beside.back() != 0) continue;
    if (const auto found = lanczos.leading(rank)) return as_rows(*found, matrix.columns);
  }
  fail(ErrorKind::Invalid,
       "PiSSA's part of a {} x {} matrix cannot be found again; merge the adapter with peft's "
       "merge_and_unload() and submit the result",
       matrix.rows, matrix.columns);
}

Tensor basis_of_first_columns(const Tensor& matrix, size_t rank) {
  Basis basis;
  for (size_t index = 0; index < std::min(rank, matrix.columns); ++index) {
    const std::vector<float> values = values_of(submatrix(matrix, 0, matrix.rows, index, 1));
    VectorXd column = Eigen::VectorXf::Map(values.data(), std::ssize(values)).cast<double>();
    if (make_orthonormal(column, basis) != 0) basis.push_back(std::move(column));
  }
  return as_rows(basis, matrix.rows);
}

}  // namespace paddock::weights
