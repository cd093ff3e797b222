#pragma once

#include <span>
#include <string_view>

#include "base/json/field_table.h"
#include "domain/chat/formatter.h"
#include "domain/chat/generation_params.h"

// The tables of GenerationParams and Formatter, in the order in which people see their fields.
namespace paddock::chat {

struct ParamField : RecordField<GenerationParams> {
  enum class Group {
    Reply,             // how many candidates there are, what they see and where they end
    Sampler,           // how a token is drawn, in a way that OpenAI's API has too
    SamplerExtension,  // the same, in a way that only servers such as vLLM have
    SamplerOption,     // the same, but off by default, so whoever sets it must get it
  };

  Group group = Group::Reply;
  std::string_view llama_server_name;  // where that differs

  bool is_for_sampler() const { return group != Group::Reply; }
};

std::span<const ParamField> param_fields();

// All but `preset`, which gives the others their defaults. The texts are the templates.
std::span<const RecordField<Formatter>> formatter_fields();

}  // namespace paddock::chat
