#include "server/deploy/hardware.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <ranges>

#include "base/enum_names.h"
#include "base/formats/document.h"
#include "base/formats/loose_json.h"
#include "base/json/field_reader.h"
#include "base/strings.h"

namespace paddock::deploy {
namespace {

using Vendor = HardwareProfile::Vendor;

constexpr auto kVendorNames = enum_names<Vendor>("cpu", "nvidia", "amd");
constexpr uint64_t kMaxFile = uint64_t{1} << 20U;
constexpr int kMaxGpus = 64;
constexpr int kMaxReplicas = 1000;
constexpr int kMaxTargetRequests = 4096;
constexpr int kMaxWait = 86'400;
constexpr std::array<std::string_view, 8> kSizeUnits{"k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"};
constexpr std::array<std::string_view, 2> kCpuUnits{"", "m"};

HardwareProfile usual_profile(Vendor vendor) {
  if (vendor == Vendor::Cpu) return {};
  return {.vendor = vendor, .gpus = 1, .memory = "32Gi"};
}

void read_count(FieldReader& fields, std::string_view name, int& value, int min, int max) {
  std::string text;
  if (!fields.read(name, text)) return;
  const std::optional<int64_t> number = parse_integer(text);
  if (number && *number >= min && *number <= max) {
    value = static_cast<int>(*number);
  } else {
    fields.complain(name, fmt::format("must be a whole number from {} to {}, not '{}'", min, max,
                                      excerpt(text)));
  }
}

size_t count_digits(std::string_view quantity) {
  return std::min(quantity.find_first_not_of("0123456789."), quantity.size());
}

void read_quantity(FieldReader& fields, std::string_view name, std::string& value,
                   std::span<const std::string_view> units, std::string_view example) {
  if (!fields.read(name, value)) return;
  const size_t digits = count_digits(value);
  const bool is_positive = parse_real(value.substr(0, digits)).value_or(0) > 0;
  if (is_positive && std::ranges::contains(units, value.substr(digits))) return;
  fields.complain(name, fmt::format("must be such as {}, not '{}'", example, excerpt(value)));
}

void read_choice(FieldReader& fields, std::string_view name, std::string& value,
                 std::initializer_list<std::string_view> choices) {
  if (!fields.read(name, value) || std::ranges::contains(choices, value)) return;
  fields.complain(name,
                  fmt::format("'{}' is not one of {}", excerpt(value), fmt::join(choices, ", ")));
}

void read_placement(FieldReader& fields, HardwareProfile& profile) {
  fields.read("runtime_class", profile.runtime_class);
  FieldReader selector = fields.nested("node_selector");
  if (const Json* labels = fields.find("node_selector"); labels != nullptr && labels->is_object()) {
    for (const auto& label : labels->items()) {
      selector.require(label.key(), profile.node_selector[label.key()]);
    }
  }
  const Json* list = fields.find("tolerations");
  if (list == nullptr) return;
  if (!list->is_array()) return fields.complain("tolerations", "must be a list");
  for (const Json& entry : *list) {
    FieldReader taint(entry, fields.problems(), fields.path_of("tolerations"));
    Toleration& toleration = profile.tolerations.emplace_back();
    taint.require("key", toleration.key);
    taint.read("value", toleration.value);
    read_choice(taint, "effect", toleration.effect,
                {"NoSchedule", "PreferNoSchedule", "NoExecute"});
    std::string follows_from_value;
    read_choice(taint, "operator", follows_from_value, {"Equal", "Exists"});
    taint.refuse_unknown();
  }
}

void read_groups(FieldReader& fields, HardwareProfile& profile) {
  const Json* list = fields.find("groups");
  if (list == nullptr) return;
  // Iterating over a lone value visits it once.
  for (const Json& item : *list) {
    const auto id = parse_integer(item.is_string() ? item.get<std::string>() : dump_json(item));
    if (!id || *id < 0 || *id > INT_MAX) {
      return fields.complain(
          "groups",
          "must be numbers, such as [44, 110]; see `getent group render video` on a node");
    }
    profile.groups.push_back(static_cast<int>(*id));
  }
}

void read_scaling(FieldReader& fields, HardwareProfile& profile) {
  read_count(fields, "min_replicas", profile.min_replicas, 0, kMaxReplicas);
  profile.max_replicas = std::max(profile.min_replicas, 1);
  read_count(fields, "max_replicas", profile.max_replicas, profile.max_replicas, kMaxReplicas);
  read_count(fields, "target_requests", profile.target_requests, 1, kMaxTargetRequests);
  std::string mode = profile.min_replicas == 0 ? "knative" : "standard";
  read_choice(fields, "mode", mode, {"standard", "knative"});
  if (mode == "knative") profile.mode = ServingMode::Knative;
  if (mode == "standard" && profile.min_replicas == 0) {
    fields.complain("mode", "must be knative where min_replicas is 0");
  }
}

void read_engine(FieldReader& fields, HardwareProfile& profile) {
  fields.read("image", profile.image);
  if (profile.image.contains("vllm/vllm-openai")) {
    fields.complain("image", "must be an image of Paddock; name vLLM's as vllm_image");
  }
  fields.read("vllm_image", profile.vllm_image);
  std::string engine;
  read_choice(fields, "engine", engine, {"auto", "native", "llama.cpp", "vllm"});
  profile.engine = protocol::kEngineNames.parse(engine).value_or(protocol::Engine::Auto);
}

HardwareProfile read_profile(std::string_view name, FieldReader fields) {
  std::string vendor(kVendorNames.parse(name) ? name : "cpu");
  read_choice(fields, "vendor", vendor, {"cpu", "nvidia", "amd"});
  HardwareProfile profile = usual_profile(kVendorNames.parse(vendor).value_or(Vendor::Nvidia));
  read_count(fields, "gpus", profile.gpus, 1, kMaxGpus);
  fields.read("gpu_type", profile.gpu_type);
  if (profile.vendor == Vendor::Cpu && (profile.gpus > 0 || !profile.gpu_type.empty())) {
    fields.complain("vendor", "must be nvidia or amd where there are GPUs");
  }
  read_quantity(fields, "cpu", profile.cpu, kCpuUnits, "4 or 500m");
  read_quantity(fields, "memory", profile.memory, kSizeUnits, "32Gi or 500M");
  read_quantity(fields, "disk", profile.disk, kSizeUnits, "100Gi or 500M");
  read_quantity(fields, "kv_memory", profile.kv_memory, kSizeUnits, "8Gi or 500M");
  int startup_seconds = 0;
  read_count(fields, "startup_seconds", startup_seconds, 1, kMaxWait);
  if (startup_seconds > 0) profile.startup_seconds = startup_seconds;
  read_count(fields, "probe_seconds", profile.probe_seconds, 1, kMaxWait);
  read_scaling(fields, profile);
  read_engine(fields, profile);
  read_placement(fields, profile);
  read_groups(fields, profile);
  fields.refuse_unknown();
  return profile;
}

}  // namespace

std::string_view HardwareProfile::gpu_resource() const {
  return enum_names<Vendor>("", "nvidia.com/gpu", "amd.com/gpu").of(vendor);
}

std::string_view HardwareProfile::gpu_type_label() const {
  return enum_names<Vendor>("", "nvidia.com/gpu.product", "amd.com/gpu.product-name").of(vendor);
}

bool HardwareProfile::prefers_vllm() const {
  if (engine != protocol::Engine::Auto) return engine == protocol::Engine::Vllm;
  return gpus > 0 && image.empty();
}

HardwareProfile HardwareProfile::without_gpus() const {
  if (gpus == 0) return *this;
  return {.vendor = vendor,
          .cpu = cpu,
          .memory = memory,
          .disk = disk,
          .node_selector = node_selector,
          .tolerations = tolerations};
}

uint64_t bytes_of(std::string_view quantity) {
  constexpr double kMaxBytes = 1e15;
  const size_t digits = count_digits(quantity);
  const std::string_view unit = quantity.substr(digits);
  const size_t power = std::string_view("kmgt").find(to_lower(unit).front()) + 1;
  const double bytes = parse_real(quantity.substr(0, digits)).value_or(0) *
                       std::pow(unit.ends_with('i') ? 1024 : 1000, power);
  return static_cast<uint64_t>(std::min(bytes, kMaxBytes));
}

HardwareProfiles::HardwareProfiles() {
  for (const Vendor vendor : {Vendor::Cpu, Vendor::Nvidia, Vendor::Amd}) {
    profiles_.emplace(kVendorNames.of(vendor), usual_profile(vendor));
  }
}

void HardwareProfiles::read(const Path& file) {
  Json all = read_document(file, kMaxFile, [](std::string_view) { return true; });
  if (all.is_null()) return;
  if (!all.is_object()) {
    fail(ErrorKind::Invalid, "{} should hold lines such as 'l40s: {{vendor: nvidia}}'",
         file.string());
  }
  for (Json& profile : all) respell_fields(profile, file.string(), 1);
  Problems problems;
  FieldReader fields(all, problems);
  for (const auto& entry : all.items()) {
    profiles_[entry.key()] = read_profile(entry.key(), fields.nested(entry.key()));
  }
  problems.raise("hardware profiles in " + file.string());
}

const HardwareProfile& HardwareProfiles::at(std::string_view name) const {
  if (const auto found = profiles_.find(name); found != profiles_.end()) return found->second;
  const auto names = std::views::keys(profiles_) | std::ranges::to<std::vector>();
  fail(ErrorKind::Invalid, "there is no hardware profile '{}', only {}{}", excerpt(name),
       fmt::join(names, ", "), did_you_mean(name, names));
}

}  // namespace paddock::deploy
