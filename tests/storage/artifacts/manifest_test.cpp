#include "storage/artifacts/manifest.h"

#include <nlohmann/json.hpp>

#include "base/crypto/hash.h"
#include "support/errors.h"

namespace paddock::artifacts {
namespace {

class ManifestTest : public testing::Test {
 protected:
  ManifestTest() {
    write_file(folder.path() / kWeightsFile, "weights");
    manifest.files = describe_files(folder.path());
  }

  TemporaryFolder folder;
  Manifest manifest{.recipe = {.source = {"org/name", "abc"}, .profile = "q4"},
                    .model = {.architecture = "LlamaForCausalLM", .parameters = 24'000'000'000},
                    .weight_bytes = 7,
                    .bits_per_weight = 4.5,
                    .loss = Loss{.kl = 0.25, .top1_agreement = 0.75, .predictions = 100},
                    .warnings = {"careful"}};
};

TEST_F(ManifestTest, ReadsBackWhatWasWritten) {
  write_manifest(folder.path(), manifest);
  EXPECT_EQ(read_manifest(folder.path()), manifest);

  manifest.recipe.base = Source{"org/base", "def"};
  manifest.loss.reset();
  manifest.why_no_loss = "skipped";
  EXPECT_EQ(manifest_from_json(to_json(manifest)), manifest);
  EXPECT_TRUE(to_json(manifest)["loss"].is_null());
}

TEST_F(ManifestTest, TheKeyFollowsContentAndSettingsButNotNames) {
  const auto key_after = [&](auto change) {
    Recipe recipe = manifest.recipe;
    change(recipe);
    return reuse_key(recipe);
  };
  const std::string key = reuse_key(manifest.recipe);
  EXPECT_EQ(key, key_after([](Recipe& recipe) { recipe.source.repo = "org/copy"; }));
  EXPECT_NE(key, key_after([](Recipe& recipe) { recipe.source.revision = "abd"; }));
  EXPECT_NE(key, key_after([](Recipe& recipe) { recipe.base = Source{"org/base", "def"}; }));
  EXPECT_NE(key, key_after([](Recipe& recipe) { recipe.profile = "q8"; }));
  EXPECT_NE(key, key_after([](Recipe& recipe) { ++recipe.quantizer_version; }));
  EXPECT_NE(key, key_after([](Recipe& recipe) { recipe.calibration_sha256 = "0"; }));
  EXPECT_NE(key, key_after([](Recipe& recipe) { recipe.fix_mistral_regex = true; }));
}

TEST_F(ManifestTest, SafetensorsHaveANewVersionAndKeyWhileGgufKeepsItsOwn) {
  const std::string released_key = sha256(R"(["abc","","q4",0,"",false])");
  EXPECT_EQ(reuse_key(manifest.recipe), released_key);
  EXPECT_EQ(to_json(manifest)["version"], 1);

  manifest.recipe.container = Container::Safetensors;
  manifest.model.is_encoder = true;
  manifest.model.vocabulary_size = 500;
  manifest.model.state_bytes_per_sequence = 5'000'000'000;
  manifest.files = {{"config.json", 2, "a"}};
  EXPECT_NE(reuse_key(manifest.recipe), released_key);
  EXPECT_EQ(to_json(manifest)["version"], 2);
  EXPECT_THAT([&] { manifest_from_json(to_json(manifest)); },
              fails_with(ErrorKind::Invalid, "no .safetensors file"));
  manifest.files.push_back({"model.safetensors", 7, "b"});
  EXPECT_EQ(manifest_from_json(to_json(manifest)), manifest);
}

TEST_F(ManifestTest, ALaterVersionAndANameThatLeavesTheFolderAreRefused) {
  Json json = to_json(manifest);
  json["files"][0]["name"] = "../model.gguf";
  EXPECT_THAT([&] { manifest_from_json(json); },
              fails_with(ErrorKind::Invalid, "files[0].name: is not a plain file name"));
  json["version"] = kManifestVersion + 1;
  EXPECT_THAT([&] { manifest_from_json(json); }, fails_with(ErrorKind::Invalid, "upgrade"));
}

TEST_F(ManifestTest, AFolderWithoutOneIsNotAnArtifact) {
  EXPECT_THAT([&] { read_manifest(folder.path()); },
              fails_with(ErrorKind::Invalid, "paddock quantize"));
}

TEST_F(ManifestTest, AChangedCutOrMissingFileIsNamed) {
  const auto verify = [&] { verify_files(folder.path(), manifest); };
  verify();
  write_file(folder.path() / kWeightsFile, "Weights");
  verify_files(folder.path(), manifest, Check::Sizes);
  EXPECT_THAT(verify, fails_with(ErrorKind::Invalid, "model.gguf does not match"));
  write_file(folder.path() / kWeightsFile, "weigh");
  EXPECT_THAT(verify, fails_with(ErrorKind::Invalid, "has 5 bytes, not 7"));
  std::filesystem::remove(folder.path() / kWeightsFile);
  EXPECT_THAT(verify, fails_with(ErrorKind::Invalid, "model.gguf is missing"));
}

TEST_F(ManifestTest, LossPastTheLimitFailsWithAdvice) {
  enforce_loss_limit(manifest, 0.25);
  EXPECT_THAT([&] { enforce_loss_limit(manifest, 0.2); },
              fails_with(ErrorKind::Invalid, "use profile q8"));
}

}  // namespace
}  // namespace paddock::artifacts
