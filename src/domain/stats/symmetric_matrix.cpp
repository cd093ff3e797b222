#include "domain/stats/symmetric_matrix.h"

#include <Eigen/Cholesky>
#include <algorithm>

#include "base/error.h"

namespace paddock::stats {
namespace {

using Eigen::MatrixXd;

// So many columns are worked on at once.
constexpr int kPanel = 128;

Eigen::Map<MatrixXd> view(SymmetricMatrix& matrix) {
  return {matrix.data(), matrix.size(), matrix.size()};
}

Eigen::Map<const MatrixXd> view(const SymmetricMatrix& matrix) {
  return {matrix.data(), matrix.size(), matrix.size()};
}

// Solves with the last rows and columns of the factor, as many as `columns` is high.
void solve_in_place(const SymmetricMatrix& factor, Eigen::Ref<MatrixXd>&& columns) {
  const auto corner = view(factor).bottomRightCorner(columns.rows(), columns.rows());
  corner.triangularView<Eigen::Lower>().solveInPlace(columns);
  corner.transpose().triangularView<Eigen::Upper>().solveInPlace(columns);
}

void mirror(SymmetricMatrix& matrix) {
  for (int row = 0; row < matrix.size(); ++row) {
    for (int column = 0; column < row; ++column) matrix(row, column) = matrix(column, row);
  }
}

// Among many models most pairs never meet, which leaves `right` nearly empty.
MatrixXd product(const SymmetricMatrix& left, const SymmetricMatrix& right) {
  constexpr int kSparse = 8;
  const int size = left.size();
  if ((view(right).array() != 0).count() * kSparse > view(right).size()) {
    return view(left) * view(right);
  }
  MatrixXd result = MatrixXd::Zero(size, size);
  for (int column = 0; column < size; ++column) {
    for (int i = 0; i < size; ++i) {
      if (right(column, i) != 0) result.col(column) += right(column, i) * view(left).col(i);
    }
  }
  return result;
}

}  // namespace

Cholesky::Cholesky(SymmetricMatrix matrix) : factor_(std::move(matrix)) {
  Eigen::Ref<MatrixXd> in_place = view(factor_);
  if (Eigen::LLT<Eigen::Ref<MatrixXd>>(in_place).info() != Eigen::Success) {
    fail(ErrorKind::Invalid, "the votes do not settle every rating; use a stronger prior");
  }
}

std::vector<double> Cholesky::solve(std::vector<double> right_side) const {
  solve_in_place(factor_, Eigen::Map<MatrixXd>(right_side.data(), factor_.size(), 1));
  return right_side;
}

// One triangle is enough, and takes a third of the work.
SymmetricMatrix Cholesky::inverse() const {
  const int size = factor_.size();
  SymmetricMatrix result(size);
  view(result).setIdentity();
  for (int first = 0; first < size; first += kPanel) {
    solve_in_place(factor_,
                   view(result).block(first, first, size - first, std::min(kPanel, size - first)));
  }
  mirror(result);
  return result;
}

std::vector<double> multiply(const SymmetricMatrix& matrix, const std::vector<double>& vector) {
  std::vector<double> result(vector.size());
  for (int row = 0; row < matrix.size(); ++row) {
    for (int i = 0; i < matrix.size(); ++i) result[row] += matrix(row, i) * vector[i];
  }
  return result;
}

SymmetricMatrix sandwich(const SymmetricMatrix& bread, SymmetricMatrix meat) {
  const int size = bread.size();
  const MatrixXd half = product(bread, meat);
  for (int first = 0; first < size; first += kPanel) {
    const int width = std::min(kPanel, size - first);
    view(meat).block(first, first, size - first, width).noalias() =
        half.bottomRows(size - first) * view(bread).middleCols(first, width);
  }
  mirror(meat);
  return meat;
}

}  // namespace paddock::stats
