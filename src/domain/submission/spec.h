#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "base/json/object_text.h"
#include "domain/chat/formatter.h"
#include "domain/chat/generation_params.h"
#include "domain/protocol/engine.h"
#include "storage/hub/fetch_policy.h"
#include "storage/hub/model_source.h"

namespace paddock::submission {

enum class Kind { Basic, Endpoint, Blend };

std::string_view to_string(Kind kind);

// An OpenAI-compatible server that generates in place of our engine.
struct Endpoint {
  std::string url;
  std::string model;        // the name that server knows it by
  std::string api_key_env;  // the variable, in our server's environment, that holds its key
  std::optional<hub::ModelSource> tokenizer;

  bool operator==(const Endpoint&) const = default;
};

struct BlendMember {
  std::string submission_id;
  double weight = 1;

  bool operator==(const BlendMember&) const = default;
};

// What ranks the candidates of a best-of-N reply.
struct Reward {
  enum class Kind {
    // The server's choice, which replaces this when the submission is accepted. If that is the
    // built-in ranker, this stays until the reward stage has found whether it can be had, and for
    // good at a best_of of 1, so that a variant with more gets it.
    Default,
    Logprob,
    Model,
  };

  Kind kind = Kind::Default;
  hub::ModelSource model;
  std::string upload;  // as in Spec

  // The built-in ranker, and not a folder or an upload of its name.
  bool is_builtin() const;

  bool operator==(const Reward&) const = default;
};

// What a submitter asks for.
struct Spec {
  Kind kind = Kind::Basic;
  hub::ModelSource model;  // Basic
  std::string upload;      // Basic: the upload that holds it; `model` then has a name only
  Endpoint endpoint;       // Endpoint
  std::vector<BlendMember> members;  // Blend, whose members bring their own settings

  std::string model_name;  // empty for the id
  std::string profile = "q4";
  protocol::Engine engine = protocol::Engine::Auto;  // becomes Vllm, if ever, when it is accepted
  std::optional<hub::ModelSource> base;  // to merge a LoRA adapter into, if not the one it names
  std::optional<hub::ModelSource> tokenizer;  // in place of the model's own
  bool fix_mistral_regex = false;
  Reward reward;
  int reward_tokens = protocol::kDefaultRewardTokens;
  chat::Formatter reward_formatter;
  chat::GenerationParams params;
  chat::Formatter formatter;
  ObjectText chat_template_kwargs;
  std::vector<std::string> skip;
  std::string hardware_profile;  // on a cluster; the default is filled in when it is accepted

  // For what has no revision of its own above: a folder on the server, a base or a tokenizer.
  hub::Pins pins;

  // Kept with the job, not the record: to_json leaves it out.
  std::string hub_token;

  // What the id and the card call the model. Empty for a blend.
  const std::string& repo() const { return kind == Kind::Endpoint ? endpoint.model : model.repo; }

  // Whether it is to get the built-in ranker, or log-probability if that cannot be had.
  bool awaits_ranker() const;

  bool skips(std::string_view stage) const;

  // The folders on the server that it names, which not everyone may do.
  std::vector<Path> folders() const;

  // Makes explicit the formatter and the stopping words, whose defaults depend on the model.
  void fill_defaults(bool has_chat_template);

  bool operator==(const Spec&) const = default;
};

// Reads a submission, a blend (it has `submissions`) or a whole card, whose results are ignored.
// Throws one Invalid error that lists every faulty field. Never looks at the disk or the network.
Spec read_spec(const Json& body);

// "logprob", "default", "builtin[@revision]" or a model. Throws Invalid.
Reward parse_reward(std::string_view text);
std::string to_string(const Reward& reward);

// The fields that read_spec reads back.
Json to_json(const Spec& spec);

}  // namespace paddock::submission
