#include <nlohmann/json.hpp>

#include "model/weights/gguf/gguf.h"
#include "model/weights/gguf/gguf_metadata.h"
#include "model/weights/gguf/gguf_model.h"
#include "model/weights/gguf/gguf_vocabulary.h"
#include "model/weights/layout.h"
#include "model/weights/safetensors.h"
#include "support/errors.h"

namespace paddock::weights {
namespace {

using testing::ElementsAre;

template <typename Value>
std::string bytes_of(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

class FormatTest : public testing::Test {
 protected:
  void write_safetensors(const std::string& header, const std::string& data) const {
    write_file(path, bytes_of<uint64_t>({header.size()}) + header + data);
  }

  void write_gguf(const Json& metadata, WeightType type = WeightType::F32) const {
    const std::vector<TensorInfo> tensors{{"output_norm.weight", WeightType::F32, 1, 3},
                                          {"token_embd.weight", type, 2, 3}};
    GgufWriter writer(path, metadata, tensors);
    const std::vector<float> values{1, 2, 3, 4, 5, 6};
    writer.write_rows(tensors[1], 1, std::as_bytes(std::span(values).last(3)));
    writer.write_rows(tensors[1], 0, std::as_bytes(std::span(values).first(3)));
    writer.finish();
  }

  static ModelConfig config_with(const char* settings) {
    Json json = Json::parse(R"({"model_type": "mistral", "num_hidden_layers": 2, "hidden_size": 3,
                                "num_attention_heads": 16, "head_dim": 8, "hidden_act": "relu"})");
    json.update(Json::parse(settings));
    return read_model_config(json);
  }

  TemporaryFolder folder;
  Path path = folder.path() / "model";
};

TEST_F(FormatTest, SafetensorsOfEachFloatTypeAreReadAtAnyAlignment) {
  write_safetensors(
      R"({"__metadata__": {"format": "pt"},
      "a": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]},
      "b": {"dtype": "F32", "shape": [2, 1], "data_offsets": [2, 10]},
      "c": {"dtype": "F16", "shape": [1], "data_offsets": [10, 12]},
      "d": {"dtype": "I8", "shape": [1], "data_offsets": [12, 13]}} )",
      bytes_of<uint16_t>({0xC020}) + bytes_of<float>({1, 2}) + bytes_of<uint16_t>({0x3800}) + "x");
  const auto tensors = read_safetensors(path);
  ASSERT_EQ(tensors.size(), 4);
  EXPECT_THAT(values_of(tensors[0].map()), ElementsAre(-2.5));
  EXPECT_THAT(values_of(tensors[1].map()), ElementsAre(1, 2));
  EXPECT_THAT(values_of(tensors[2].map()), ElementsAre(0.5));
  EXPECT_THAT([&] { tensors[3].map(); }, fails_with(ErrorKind::Invalid, "d has type I8"));
}

TEST_F(FormatTest, ALyingSafetensorsHeaderIsRefused) {
  const auto entry = [](const char* shape, const char* offsets) {
    return fmt::format(R"({{"dtype": "F32", "shape": {}, "data_offsets": {}}})", shape, offsets);
  };
  const std::vector<std::pair<std::string, std::string>> lies{
      {entry("[3]", "[0, 8]"), "does not fit its shape"},
      {entry("[4611686018427387906]", "[0, 8]"), "does not fit its shape"},
      {entry("[4]", "[0, 16]"), "truncated"},
      {entry("[1]", "[18446744073709551608, 18446744073709551612]"), "truncated"},
      {entry("[2]", "[8, 0]"), "malformed"},
      {entry("[-2]", "[0, 8]"), "malformed"},
      {entry("[2]", "[0]"), "malformed"},
      {"7", "malformed"},
      {entry("[2]", "[0, 8]") + R"(, "b": )" + entry("[1]", "[4, 8]"), "overlaps"},
      {"{", "not valid JSON"}};
  for (const auto& [lie, complaint] : lies) {
    write_safetensors(R"({"a": )" + lie + "}", "12345678");
    EXPECT_THAT([&] { read_safetensors(path); }, fails_with(ErrorKind::Invalid, complaint)) << lie;
  }
}

TEST_F(FormatTest, AFileCutAtAnyLengthIsRefused) {
  const auto expect_cuts_refused = [&](size_t padding, auto open) {
    open(path);
    File file(path, File::Mode::Update);
    for (size_t size = file.size() - padding; size-- > 0;) {
      file.resize(size);
      EXPECT_THAT([&] { open(path); }, fails_with(ErrorKind::Invalid, "is damaged")) << size;
    }
  };
  write_safetensors(R"({"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}})", "12345678");
  expect_cuts_refused(0, read_safetensors);
  write_gguf(describe_architecture(config_with("{}")));
  expect_cuts_refused(8, open_gguf_model);
}

TEST_F(FormatTest, AGgufWithAnyOneByteChangedOpensOrIsRefused) {
  write_gguf(describe_architecture(config_with("{}")));
  const std::string sound = read_file(path);
  File file(path, File::Mode::Update);
  size_t refusals = 0;
  for (size_t place = 0; place < sound.size(); ++place) {
    file.write_at(place, std::array{std::byte{0xFF}});
    try {
      values_of(open_gguf_model(path)->find("token_embd.weight").value());
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::Invalid);
      ++refusals;
    }
    file.write_at(place, std::as_bytes(std::span(sound).subspan(place, 1)));
  }
  EXPECT_GT(refusals, sound.size() / 2);
}

TEST_F(FormatTest, GgufKeepsTheArchitectureAndItsTensorsOutliveIt) {
  const ModelConfig config = config_with(R"({"sliding_window": 5, "rope_scaling": {
      "type": "yarn", "factor": 4, "beta_fast": 16, "attention_factor": 1.5, "truncate": false,
      "original_max_position_embeddings": 512}})");
  write_gguf(describe_architecture(config));
  auto model = open_gguf_model(path);
  const Architecture read = model->architecture();
  EXPECT_EQ(read.vocabulary_size, 2);
  EXPECT_EQ(read.kv_heads, 8);
  EXPECT_EQ(read.head_size, 8);
  EXPECT_EQ(read.activation, Activation::Relu);
  EXPECT_THAT(read.sliding_windows, ElementsAre(5, 5));
  EXPECT_EQ(read.rotary.frequencies, config.architecture.rotary.frequencies);
  EXPECT_FLOAT_EQ(read.rotary.magnitude, 1.5);
  EXPECT_FALSE(model->find("output.weight"));

  const Tensor embedding = model->find("token_embd.weight").value();
  model.reset();
  EXPECT_THAT(values_of(embedding), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(FormatTest, AGgufOfAnotherFamilyOrTypeIsRefusedWithTheWayOut) {
  const auto open = [&] { open_gguf_model(path); };
  write_gguf({{"general.architecture", "mamba"}});
  EXPECT_THAT(open, fails_with(ErrorKind::Invalid, "'mamba'; serve it with llama-server"));
  write_gguf(describe_architecture(config_with("{}")), static_cast<WeightType>(14));
  EXPECT_THAT(open, fails_with(ErrorKind::Invalid, "has GGUF type 14"));
}

TEST(Layout, TransposesAndPairsUp) {
  EXPECT_THAT(values_of(transposed(tensor_of({1, 2, 3, 4, 5, 6}, 2))),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(values_of(with_adjacent_pairs(tensor_of({0, 1, 2, 3, 4, 5, 6, 7}, 1), 4)),
              ElementsAre(0, 2, 1, 3, 4, 6, 5, 7));
  EXPECT_THAT(values_of(with_adjacent_pairs(tensor_of({0, 1, 2, 3, 4, 5, 6, 7}, 4), 4)),
              ElementsAre(0, 1, 4, 5, 2, 3, 6, 7));
}

TEST(Vocabulary, IsPaddedToTheEmbeddingOrLeftOutIfItsSplittingIsUnknown) {
  Json tokenizer = Json::parse(R"({
      "added_tokens": [{"id": 3, "content": "<end>", "special": true}],
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true},
      "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}})");
  Json metadata = describe_vocabulary(tokenizer, {.rows = 5, .eos = 3});
  EXPECT_EQ(metadata["tokenizer.ggml.tokens"], Json({"a", "b", "ab", "<end>", "[PAD4]"}));
  EXPECT_EQ(metadata["tokenizer.ggml.token_type"], Json({1, 1, 1, 3, 5}));
  EXPECT_EQ(metadata["tokenizer.ggml.merges"], Json({"a b"}));
  EXPECT_EQ(metadata["tokenizer.ggml.eos_token_id"], 3);

  tokenizer["pre_tokenizer"] = {{"type", "Whitespace"}};
  EXPECT_EQ(describe_vocabulary(tokenizer, {.rows = 5}), Json({{"tokenizer.ggml.model", "none"}}));
}

}  // namespace
}  // namespace paddock::weights
