#include "model/weights/gguf/gguf_model.h"

#include "base/error.h"
#include "model/weights/config/architecture_fields.h"
#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"

namespace paddock::weights {
namespace {

class GgufModel final : public Model {
 public:
  explicit GgufModel(const Path& path)
      : file_(path, File::Mode::Read), header_(read_gguf_header(file_)) {
    const auto divisors = find(kRopeDivisors).transform(values_of);
    architecture_ =
        read_architecture(header_.metadata, divisors.value_or(std::vector<float>()), path.string());
    architecture_.vocabulary_size = static_cast<int>(rows_of("token_embd.weight"));
    if (const auto head = find("cls.output.weight")) {
      std::vector<std::string>& labels = architecture_.labels;
      if (labels.size() != head->rows) labels = numbered_labels(head->rows);
    } else {
      architecture_.labels.clear();
    }
  }

  const Architecture& architecture() const override { return architecture_; }

  std::optional<Tensor> find(std::string_view name) const override {
    const auto found = header_.tensors.find(name);
    if (found == header_.tensors.end()) return {};
    return map_tensor(file_, found->second.offset, found->second.info);
  }

  std::optional<Path> gguf_file() const override { return file_.path(); }

 private:
  size_t rows_of(std::string_view name) const {
    if (const auto tensor = find(name)) return tensor->rows;
    fail(ErrorKind::Invalid, "{} has no tensor {}; quantize the model again", file_.path().string(),
         name);
  }

  File file_;
  GgufHeader header_;
  Architecture architecture_;
};

}  // namespace

std::unique_ptr<Model> open_gguf_model(const Path& file) {
  return std::make_unique<GgufModel>(file);
}

}  // namespace paddock::weights
