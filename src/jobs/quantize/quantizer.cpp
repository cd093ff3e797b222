#include "jobs/quantize/quantizer.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <vector>

#include "jobs/quantize/row_encoder.h"
#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"

namespace paddock::quantize {
namespace {

using weights::TensorInfo;

constexpr int kBlockFormatVersion = 2;  // GGUF's `general.quantization_version`

void write_tensor(const weights::Checkpoint& checkpoint, const TensorInfo& target,
                  const ErrorModel* errors, weights::GgufWriter& writer, ThreadPool& pool) {
  struct Scratch {
    std::vector<float> values;
    std::vector<std::byte> encoded;
  };
  std::vector<Scratch> scratches(pool.size());
  const weights::Tensor source = checkpoint.find(target.name).value();
  const std::string& stored_name = checkpoint.stored_name(target.name);

  pool.for_each(kernels::tiles_in(target.rows), [&](size_t task, int thread) {
    const size_t first = task * kRowsAtOnce;
    const size_t rows = std::min(kRowsAtOnce, target.rows - first);
    auto& [values, encoded] = scratches[thread];
    values.resize(rows * target.columns);
    encoded.resize(rows * kernels::row_bytes(target.type, target.columns));
    kernels::decode_row(source.type, source.row(first), values);
    check_range(values, stored_name);
    encode_rows(values, target.columns, target.type, errors, encoded);
    writer.write_rows(target, first, encoded);
  });
}

}  // namespace

void write_quantized(const weights::Checkpoint& checkpoint, const Path& path,
                     const QuantizeOptions& options, ThreadPool& pool) {
  Json metadata = weights::describe_architecture(checkpoint.config());
  metadata["general.file_type"] = file_type(options.profile);
  metadata["general.quantization_version"] = kBlockFormatVersion;
  metadata.update(options.metadata);

  const std::vector<TensorInfo> plan =
      plan_types(checkpoint.tensors(), options.profile, options.error_models);
  const std::span<const float> divisors = checkpoint.config().rope.divisors;
  std::vector<TensorInfo> contents = plan;
  if (!divisors.empty()) {
    contents.push_back(
        {std::string(weights::kRopeDivisors), weights::WeightType::F32, 1, divisors.size()});
  }
  weights::GgufWriter writer(path, metadata, contents);
  if (!divisors.empty()) writer.write_rows(contents.back(), 0, std::as_bytes(divisors));

  uint64_t done = 0;
  for (const TensorInfo& tensor : plan) {
    write_tensor(checkpoint, tensor, find_error_model(options.error_models, tensor.name), writer,
                 pool);
    done += tensor.size();
    if (options.on_progress) options.on_progress(done);
  }
  writer.finish();
}

}  // namespace paddock::quantize
