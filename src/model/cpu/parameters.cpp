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

weights::Tensor load_weight(const weights::Model& model, const std::string& name,
                            std::optional<size_t> rows, size_t columns) {
  const std::string full_name = name + ".weight";
  std::optional<weights::Tensor> tensor = model.find(full_name);
  if (!tensor) {
    fail(ErrorKind::Invalid,
         "the model has no tensor {}. Check that all of its weight files are there", full_name);
  }
  check_shape(*tensor, full_name, rows.value_or(tensor->rows), columns);
  return *std::move(tensor);
}

std::vector<float> load_bias(const weights::Model& model, const std::string& name, size_t size) {
  const std::optional<weights::Tensor> bias = model.find(name + ".bias");
  if (!bias) return {};
  check_shape(*bias, name + ".bias", 1, size);
  return weights::values_of(*bias);
}

}  // namespace

bool has_weight(const weights::Model& model, const std::string& name) {
  return model.find(name + ".weight").has_value();
}

Affine load_affine(const weights::Model& model, const std::string& name, std::optional<size_t> rows,
                   size_t columns) {
  weights::Tensor matrix = load_weight(model, name, rows, columns);
  std::vector<float> bias = load_bias(model, name, matrix.rows);
  return {std::move(matrix), std::move(bias)};
}

Normalizer::Normalizer(const weights::Model& model, const std::string& name, size_t size)
    : kind_(model.architecture().norm),
      epsilon_(model.architecture().norm_epsilon),
      scale_(weights::values_of(load_weight(model, name, 1, size))),
      bias_(load_bias(model, name, size)) {}

std::optional<Normalizer> Normalizer::find(const weights::Model& model, const std::string& name,
                                           size_t size) {
  if (!has_weight(model, name)) return std::nullopt;
  return Normalizer(model, name, size);
}

}  // namespace paddock::cpu
