#include "jobs/convert/vllm/settings_filter.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.h"
#include "base/json/python_json.h"
#include "base/strings.h"

namespace paddock::convert {
namespace {

// Each names code to import or download, or files to read in place of the ones that were checked.
constexpr auto kLoadingKeys = std::to_array<std::string_view>(
    {"auto_map", "configuration_files", "custom_generate", "custom_pipelines",
     "fast_tokenizer_files", "init_inputs", "io_processor_plugin",
     "sbert_ce_default_activation_function", "sentence_transformers", "transformers_weights",
     "trust_remote_code"});

// How the keys end whose text is taken for a place.
constexpr auto kPlaceEndings =
    std::to_array<std::string_view>({"_file", "_path", "_dir", "_folder", "_repo", "_repo_id",
                                     "_url", "audio_tokenizer", "backbone", "merges", "vocab"});

// A value such as "org/kernel" is fetched from the hub and run.
bool names_kernel(std::string_view key) {
  return key.contains("attn_implementation") || key.contains("experts_implementation");
}

bool is_text(const Json& value) {
  return value.is_string() && !value.get_ref<const std::string&>().empty();
}

bool makes_it_load(std::string_view key, const Json& value, bool is_nested) {
  // At the top, transformers replaces it with the folder that it opened.
  if (key == "name_or_path" || key == "_name_or_path") return is_nested && is_text(value);
  if (std::ranges::contains(kLoadingKeys, key) || names_kernel(key)) return !value.is_null();
  return is_text(value) &&
         std::ranges::any_of(kPlaceEndings, [&](auto ending) { return key.ends_with(ending); });
}

void remove_loading_keys(Json& settings, bool is_nested, std::set<std::string>& removed) {
  if (settings.is_array()) {
    for (Json& item : settings) remove_loading_keys(item, true, removed);
  }
  if (!settings.is_object()) return;
  auto& members = settings.get_ref<Json::object_t&>();
  for (auto each = members.begin(); each != members.end();) {
    auto& [key, value] = *each;
    if ((key == "speculators_config" && !value.is_null()) ||
        (key.ends_with("_model_id") && is_text(value))) {
      fail(ErrorKind::Invalid,
           "the model's setting {} would make vLLM load another repository, which is not pinned; "
           "use a model that holds all of its weights",
           excerpt(key));
    }
    if (makes_it_load(key, value, is_nested)) {
      removed.insert(excerpt(key));
      each = members.erase(each);
    } else {
      remove_loading_keys(value, true, removed);
      ++each;
    }
  }
}

}  // namespace

std::vector<std::string> filter_settings(const Path& folder,
                                         const std::vector<std::string_view>& skipped) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    // The other JSON files are vocabularies and indexes, whose keys are not settings.
    const bool holds_settings = name.ends_with("config.json") || name == "special_tokens_map.json";
    if (holds_settings && !std::ranges::contains(skipped, name)) names.insert(name);
  }
  std::vector<std::string> warnings;
  for (const std::string& name : names) {
    Json settings = read_json_file(folder / name);
    std::set<std::string> removed;
    remove_loading_keys(settings, false, removed);
    if (removed.empty()) continue;
    write_file(folder / name, dump_python_json(settings, 2) + "\n");
    warnings.push_back(
        fmt::format("settings that name code or files to load were removed from {}: {}", name,
                    excerpt(fmt::to_string(fmt::join(removed, ", ")), 200)));
  }
  return warnings;
}

}  // namespace paddock::convert
