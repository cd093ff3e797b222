#include "model/weights/gguf/gguf.h"

#include <algorithm>

#include "fuzz/checks.h"
#include "fuzz/runnable.h"
#include "fuzz/targets.h"
#include "model/weights/gguf/gguf_copy.h"
#include "model/weights/gguf/gguf_metadata.h"
#include "model/weights/gguf/gguf_model.h"

namespace paddock::fuzz {
namespace {

void expect_same_backbone(const weights::Model& model, const Path& file,
                          const weights::GgufHeader& header) {
  const Path copy = scratch_file("backbone.gguf");
  weights::copy_without_head(file, copy);
  const std::unique_ptr<weights::Model> backbone = weights::open_gguf_model(copy);
  expect_runnable(backbone->architecture());
  for (const auto& [name, entry] : header.tensors) {
    if (name.starts_with("cls.")) continue;
    expect(std::ranges::equal(backbone->find(name).value().data, model.find(name).value().data));
  }
}

}  // namespace

void gguf(std::string_view bytes) {
  const Path file = scratch_file("model.gguf", bytes);
  std::unique_ptr<weights::Model> model;
  if (!passes([&] { model = weights::open_gguf_model(file); })) return;
  expect_runnable(model->architecture());

  const weights::GgufHeader header = weights::read_gguf_header(File(file, File::Mode::Read));
  size_t loaded = 0;
  for (const auto& [name, entry] : header.tensors) {
    loaded += entry.info.bytes();
    expect(entry.offset + entry.info.bytes() <= bytes.size() && loaded <= bytes.size());
    expect_whole(model->find(name).value(), entry.info);
  }
  expect(weights::find_own_setting(header.metadata) != "");
  expect_same_backbone(*model, file, header);
}

}  // namespace paddock::fuzz
