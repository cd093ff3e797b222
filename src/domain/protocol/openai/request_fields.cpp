#include "domain/protocol/openai/request_fields.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/strings.h"

namespace paddock::protocol {
namespace {

bool is_token(int64_t number) { return number >= 0 && std::in_range<Token>(number); }

void read_logit_bias(FieldReader& fields, std::map<Token, double>& biases) {
  constexpr double kMaxBias = 100;
  const Json* given = fields.find("logit_bias");
  if (given == nullptr || given->empty()) return;
  if (!given->is_object()) return fields.complain("logit_bias", "expected an object: id -> bias");
  for (const auto& [key, bias] : given->get_ref<const Json::object_t&>()) {
    const int64_t token = parse_integer(key).value_or(-1);
    if (!is_token(token)) {
      fields.complain("logit_bias", fmt::format("'{}' is not a token id", excerpt(key)));
    } else if (!bias.is_number() || std::abs(bias.get<double>()) > kMaxBias) {
      fields.complain("logit_bias", fmt::format("the bias of {} must be from -100 to 100, not {}",
                                                token, excerpt(dump_json(bias))));
    } else {
      biases[static_cast<Token>(token)] = bias.get<double>();
    }
  }
}

// Clients draw seeds as signed or as unsigned 64-bit numbers, and only the bits matter. But to
// llama-server and vLLM, -1 means a random one.
void read_seed(FieldReader& fields, std::optional<int64_t>& seed) {
  const Json* given = fields.find("seed");
  if (given != nullptr && given->is_number_unsigned()) {
    seed = static_cast<int64_t>(given->get<uint64_t>());
  } else if (fields.read("seed", seed) && seed == -1) {
    seed.reset();
  }
}

}  // namespace

void read_sampling_options(FieldReader& fields, ReplyRequest& request) {
  if (fields.read("n", request.n) && (request.n < 1 || request.n > chat::kMaxCandidates)) {
    fields.complain("n", fmt::format("must be from 1 to {}, not {}", chat::kMaxCandidates,
                                     std::exchange(request.n, 1)));
  }
  read_seed(fields, request.seed);
  read_logit_bias(fields, request.logit_bias);
  fields.read("ignore_eos", request.ignore_eos);
  fields.read("include_reasoning", request.includes_reasoning);
  fields.read("cache_prompt", request.cache_prompt);
  fields.read("stream", request.stream);
}

void read_raw_prompt(FieldReader& fields, std::string_view name, ReplyRequest& request) {
  const Json* prompt = fields.find(name);
  if (prompt == nullptr) return fields.complain(name, "is required");
  if (prompt->is_array() && !prompt->empty() && !prompt->front().is_number()) {
    if (prompt->size() > 1) return fields.complain(name, "holds several; send a request for each");
    prompt = &prompt->front();
  }
  const auto is_id = [](const Json& id) {
    return id.is_number_integer() && is_token(id.get<int64_t>());
  };
  if (prompt->is_string()) {
    request.input = prompt->get<std::string>();
  } else if (prompt->is_array() && !prompt->empty() && std::ranges::all_of(*prompt, is_id)) {
    request.input = prompt->get<std::vector<Token>>();
  } else {
    fields.complain(name,
                    "expected text or a list of token ids, got " + excerpt(dump_json(*prompt)));
  }
}

void read_top_logprobs(FieldReader& fields, std::string_view name, ReplyRequest& request) {
  if (!fields.read(name, request.logprobs)) return;
  if (*request.logprobs >= 0 && *request.logprobs <= kMaxTopLogprobs) return;
  fields.complain(name,
                  fmt::format("must be from 0 to {}, not {}", kMaxTopLogprobs, *request.logprobs));
}

void check_best_of(FieldReader& fields, const ReplyRequest& request) {
  if (request.params.best_of >= request.n || request.params.best_of < 1) return;
  fields.complain("n", fmt::format("must be at most best_of, which is {}, not {}",
                                   request.params.best_of, request.n));
}

}  // namespace paddock::protocol
