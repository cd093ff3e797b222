#include "model/text/tokenizer/formats/mistral_template.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "model/text/tokenizer/formats/tekken.h"
#include "model/text/tokenizer/tokenizer_files.h"

namespace paddock::text {
namespace {

constexpr auto kMistralVersions =
    std::to_array<std::string_view>({"v1", "v2", "v3", "v7", "v7m1", "v11", "v13", "v15"});

// `space` is what SentencePiece puts before each text that mistral-common gives it. Neighbouring
// messages of one role are one turn. Before version 7 the system text goes into the last turn of
// the user's (in version 1, the first), and a chat must open with such a turn.
constexpr std::string_view kMistralTemplate = R"(
{%- set ns = namespace(system='', turn='', last_user=-1, is_first=true) %}
{%- macro spaced(text) %}{{ space ~ text if text else '' }}{% endmacro %}
{%- macro user_turn(text, is_first, is_last) %}
  {%- set has_system = ns.system and (is_first if version == 1 else is_last) %}
  {%- set whole = ns.system ~ '\n\n' ~ text if has_system else text %}
  {%- if is_first and effort %}
    {{- '[MODEL_SETTINGS]{"reasoning_effort": "' ~ effort ~ '"}[/MODEL_SETTINGS]' }}
  {%- endif %}
  {%- if version == 1 %}
    {{- space ~ '[INST] ' ~ whole ~ ' [/INST]' }}
  {%- else %}
    {{- '[INST]' ~ spaced(whole) ~ '[/INST]' }}
  {%- endif %}
{%- endmacro %}
{%- for message in messages %}
  {%- if message.role == 'user' %}
    {%- set ns.last_user = loop.index0 %}
  {%- elif message.role == 'system' and message.content and version < 7 %}
    {%- set ns.system = ns.system ~ ('\n\n' if ns.system else '') ~ message.content %}
  {%- endif %}
{%- endfor %}
{{- '<s>' }}
{%- for message in messages %}
  {%- if message.role == 'system' %}
    {%- if version >= 7 %}
      {{- '[SYSTEM_PROMPT]' ~ spaced(message.content) ~ '[/SYSTEM_PROMPT]' }}
    {%- endif %}
  {%- else %}
    {%- set ns.turn = ns.turn ~ ('\n\n' if ns.turn and message.content else '') ~ message.content %}
    {%- if loop.last or messages[loop.index0 + 1].role != message.role %}
      {%- if message.role == 'user' %}
        {{- user_turn(ns.turn, ns.is_first, loop.index0 == ns.last_user) }}
        {%- set ns.is_first = false %}
      {%- elif message.role == 'assistant' %}
        {%- if ns.is_first and version < 7 %}
          {{- user_turn('', true, ns.last_user < 0) }}
          {%- set ns.is_first = false %}
        {%- endif %}
        {{- spaced(ns.turn if version == 1 else ns.turn.rstrip(' ')) ~ '</s>' }}
      {%- else %}
        {{- raise_exception('This template has only the roles system, user and assistant.') }}
      {%- endif %}
      {%- set ns.turn = '' %}
    {%- endif %}
  {%- endif %}
{%- endfor %}
{%- if ns.is_first and version < 7 %}
  {{- user_turn('', true, true) }}
{%- endif %})";

}  // namespace

std::optional<std::string> mistral_chat_template(const Path& folder) {
  const VocabularyFile file = find_vocabulary(folder);
  const bool is_tekken = file.format == VocabularyFormat::Tekken;
  if (!is_tekken && !file.name.contains(".model.")) return std::nullopt;
  const auto [version, effort] = is_tekken ? read_tekken_chat(folder / file.name)
                                           : TekkenChat{std::string(split(file.name, '.').back())};
  const bool is_word = effort.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  if (!std::ranges::contains(kMistralVersions, version) || !is_word) {
    fail(
        ErrorKind::Invalid,
        "{} has a chat format that Paddock does not know (version '{}'); add a chat_template.jinja",
        (folder / file.name).string(), excerpt(version));
  }
  return fmt::format("{{%- set version = {} %}}{{%- set space = '{}' %}}{{%- set effort = {} %}}{}",
                     std::stoi(version.substr(1)), is_tekken ? "" : " ",
                     effort.empty() ? "''" : fmt::format("reasoning_effort or '{}'", effort),
                     kMistralTemplate);
}

}  // namespace paddock::text
