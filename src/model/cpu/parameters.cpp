#include "model/cpu/parameters.h"

#include "base/error.h"

namespace paddock::cpu {
namespace {

void check_shape(const weights::Tensor& tensor, const std::string& name, size_t rows,
                 size_t columns) {
  if (tensor.rows == rows && tensor.columns == columns && rows > 0) return;
  fail(ErrorKind::Invalid,
       "the tensor {} is {} x {}, but the model's configuration calls for {} x {}. Check that the "
       "weights and the configuration come from the same model",
       name, tensor.rows, tensor.columns, rows, columns);
}

weights::Tensor load_tensor(const weights::Model& model, const std::string& name,
                            std::optional<size_t> rows, size_t columns) {
  std::optional<weights::Tensor> tensor = model.find(name);
  if (!tensor) {
    fail(ErrorKind::Invalid,
         "the model has no tensor {}. Check that all of its weight files are there", name);
  }
  check_shape(*tensor, name, rows.value_or(tensor->rows), columns);
  return *std::move(tensor);
}

}  // namespace

Affine Affine::rows(size_t first, size_t count) const {
  Affine part{.matrix = matrix};
  part.matrix.rows = count;
  part.matrix.data = {matrix.row(first), matrix.row(first + count)};
  if (!bias.empty()) part.bias.assign_range(std::span(bias).subspan(first, count));
  return part;
}

std::vector<float> load_vector(const weights::Model& model, const std::string& name, size_t size) {
  return weights::values_of(load_tensor(model, name, 1, size));
}

std::vector<float> find_vector(const weights::Model& model, const std::string& name, size_t size) {
  return model.has(name) ? load_vector(model, name, size) : std::vector<float>();
}

bool has_weight(const weights::Model& model, const std::string& name) {
  return model.has(name + ".weight");
}

Affine load_affine(const weights::Model& model, const std::string& name, std::optional<size_t> rows,
                   size_t columns) {
  weights::Tensor matrix = load_tensor(model, name + ".weight", rows, columns);
  std::vector<float> bias = find_vector(model, name + ".bias", matrix.rows);
  return {std::move(matrix), std::move(bias)};
}

Normalizer::Normalizer(const weights::Model& model, const std::string& name, size_t size)
    : kind_(model.architecture().norm),
      epsilon_(model.architecture().norm_epsilon),
      scale_(load_vector(model, name + ".weight", size)),
      bias_(find_vector(model, name + ".bias", size)) {}

Normalizer::Normalizer(const weights::Architecture& architecture, std::vector<float> scale)
    : kind_(architecture.norm), epsilon_(architecture.norm_epsilon), scale_(std::move(scale)) {}

std::optional<Normalizer> Normalizer::find(const weights::Model& model, const std::string& name,
                                           size_t size) {
  if (!has_weight(model, name)) return std::nullopt;
  return Normalizer(model, name, size);
}

}  // namespace paddock::cpu
