#include "model/weights/quantized/quantization.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <climits>

#include "base/error.h"
#include "base/json/json_values.h"
#include "base/strings.h"

namespace paddock::weights {
namespace {

using Layout = Quantization::Layout;

constexpr int kByte = 8;

[[noreturn]] void refuse_method(std::string_view method, std::string_view detail = "") {
  fail(ErrorKind::Invalid,
       "its weights are already quantized ({}{}{}) in a way that Paddock does not read; use the "
       "model that they were made from, give a chat or reward model to vLLM as it is with --engine "
       "vllm, or submit a server that runs them as an endpoint",
       method.empty() ? "unknown method" : excerpt(method), detail.empty() ? "" : ", ",
       excerpt(detail, 100));
}

// Libraries have renamed some settings.
const Json& first_member(const Json& settings, std::initializer_list<std::string_view> names) {
  const auto* name = std::ranges::find_if(
      names, [&](std::string_view each) { return !member(settings, each).is_null(); });
  return member(settings, name == names.end() ? *names.begin() : *name);
}

// A group size of -1 means the whole row, which needs no candidate.
void add_group_size(const Json& size, std::vector<size_t>& sizes) {
  constexpr size_t kMaxCandidates = 64;
  if (!size.is_number_integer() || size <= 0 || size > INT_MAX) return;
  if (sizes.size() < kMaxCandidates && !std::ranges::contains(sizes, size.get<size_t>())) {
    sizes.push_back(size);
  }
}

void add_block_size(const Json& block, Quantization& found) {
  if (!block.is_array() || block.size() != 2) return;
  add_group_size(block[0], found.group_heights);
  add_group_size(block[1], found.group_widths);
}

void add_bits(const Json& bits, std::initializer_list<int> readable, Quantization& found) {
  const auto* known = std::ranges::find_if(readable, [&](int each) { return bits == each; });
  if (known == readable.end()) refuse_method(found.method, "with bits " + dump_json(bits));
  if (!std::ranges::contains(found.bits, *known)) found.bits.push_back(*known);
}

void check_compressed_format(const Json& settings, std::string_view method) {
  constexpr auto kReadable =
      std::to_array<std::string_view>({"", "float-quantized", "int-quantized", "mixed-precision",
                                       "naive-quantized", "pack-quantized"});
  const std::string format = text_member(settings, "format");
  if (!std::ranges::contains(kReadable, format)) refuse_method(method, "format " + format);
}

void read_compressed_tensors(const Json& settings, Quantization& found) {
  const std::string sparsity = text_member(member(settings, "sparsity_config"), "format");
  if (!sparsity.empty() && sparsity != "dense") refuse_method(found.method, "format " + sparsity);
  if (!member(settings, "transform_config").empty()) {
    refuse_method(found.method, "with a transform_config");
  }
  for (const Json& group : member(settings, "config_groups")) {
    const Json& scheme = member(group, "weights");
    if (scheme.is_null()) continue;  // only activations are rounded
    check_compressed_format(settings, found.method);
    check_compressed_format(group, found.method);
    if (member(scheme, "type") == "float") {
      add_bits(member(scheme, "num_bits"), {kByte}, found);
    } else {
      add_bits(member(scheme, "num_bits"), {1, 2, 3, 4, 5, 6, 7, kByte}, found);
    }
    add_group_size(member(scheme, "group_size"), found.group_widths);
    add_block_size(member(scheme, "block_structure"), found);
  }
}

void read_gptq(const Json& settings, Quantization& found) {
  const Json& named = first_member(settings, {"checkpoint_format", "format"});
  std::string format = named.is_string() ? to_lower(named.get<std::string>()) : "gptq";
  if (member(settings, "is_marlin_format") == true) format = "marlin";
  if (format != "gptq" && format != "gptq_v2") refuse_method(found.method, "format " + format);
  if (!member(settings, "rotation").is_null()) refuse_method(found.method, "with a rotation");
  found.zeros_are_one_short = format == "gptq";

  add_bits(member(settings, "bits"), {2, 3, 4, kByte}, found);
  add_group_size(member(settings, "group_size"), found.group_widths);
  for (const Json& of_some_modules : member(settings, "dynamic")) {
    if (const Json& bits = member(of_some_modules, "bits"); !bits.is_null()) {
      add_bits(bits, {2, 3, 4, kByte}, found);
    }
    add_group_size(member(of_some_modules, "group_size"), found.group_widths);
  }
}

void read_awq(const Json& settings, Quantization& found) {
  const Json& named = first_member(settings, {"version", "format", "checkpoint_format"});
  std::string layout = named.is_string() ? to_lower(named.get<std::string>()) : "gemm";
  if (member(settings, "backend") == "llm-awq") layout = "llm-awq";
  if (layout != "gemm") refuse_method(found.method, "layout " + layout);
  const Json& bits = first_member(settings, {"bits", "w_bit"});
  add_bits(bits.is_null() ? Json(4) : bits, {4}, found);
  add_group_size(first_member(settings, {"group_size", "q_group_size"}), found.group_widths);
}

}  // namespace

int Quantization::fewest_bits() const { return bits.empty() ? 16 : std::ranges::min(bits); }

Quantization read_quantization(const Json& settings) {
  if (settings.is_null()) return {};
  Quantization found{Layout::Scaled, to_lower(text_member(settings, "quant_method"))};
  const std::string& method = found.method;
  if (method == "fp8" || method == "fbgemm_fp8") {
    found.bits = {kByte};
    add_block_size(member(settings, "weight_block_size"), found);
  } else if (method == "compressed-tensors") {
    read_compressed_tensors(settings, found);
  } else if (method == "gptq") {
    found.layout = Layout::Gptq;
    read_gptq(settings, found);
  } else if (method == "awq") {
    found.layout = Layout::Awq;
    read_awq(settings, found);
  } else if (method == "bitsandbytes") {
    found.layout = Layout::BitsAndBytes;
    found.bits = {member(settings, "load_in_8bit") == true ? kByte : 4};
  } else {
    refuse_method(method);
  }
  return found;
}

}  // namespace paddock::weights
