#include "model/text/prompt/chat_template.h"

#include <fmt/chrono.h>

#include <ctime>

#include "base/encoding/text_file.h"
#include "base/error.h"
#include "model/text/bridge.h"
#include "model/text/tokenizer/formats/mistral_template.h"
#include "model/text/tokenizer/tokenizer_settings.h"

namespace paddock::text {
namespace {

constexpr size_t kMaxSource = size_t{1} << 20U;

std::optional<std::string> template_in(const Path& path) {
  const Json settings = read_optional_object(path);
  const Json found = settings.value("chat_template", Json());
  if (found.is_string() && !found.get_ref<const std::string&>().empty()) {
    return found.get<std::string>();
  }
  for (const Json& named : found) {
    const bool is_default = named.contains("name") && named["name"] == "default";
    if (is_default && named.value("template", Json()).is_string()) return named["template"];
  }
  return std::nullopt;
}

// transformers adds a tag that marks the bot's words for training and does not change the text.
std::string without_generation_tags(std::string source) {
  constexpr std::string_view kPadding = "+- \t\n";
  for (size_t at = source.find("{%"); at != std::string::npos; at = source.find("{%", at + 2)) {
    const size_t word = std::min(source.find_first_not_of(kPadding, at + 2), source.size());
    const size_t length = source.find_first_of("%+- \t\n", word) - word;
    if (source.compare(word, length, "generation") == 0) source.replace(word, length, "if true");
    if (source.compare(word, length, "endgeneration") == 0) source.replace(word, length, "endif");
  }
  return source;
}

size_t format_now(const char* format, char* buffer, size_t size) noexcept {
  const std::tm now = fmt::gmtime(std::time(nullptr));
  return std::strftime(buffer, size, format, &now);
}

}  // namespace

std::optional<std::string> find_chat_template(const Path& folder) {
  const Path file = folder / "chat_template.jinja";
  if (std::filesystem::exists(file)) return read_stored_text(file, kMaxSource);
  for (const char* name :
       {"tokenizer_config.json", "chat_template.json", "processor_config.json"}) {
    if (auto source = template_in(folder / name)) return source;
  }
  return mistral_chat_template(folder);
}

struct ChatTemplate::State {
  std::shared_ptr<const bridge::Template> handle;
  std::string source;
  std::string fault;  // why there is no handle
  Json variables = {{"tools", nullptr}, {"documents", nullptr}};
};

ChatTemplate::ChatTemplate(const std::string& source, const Path& folder) {
  auto state = std::make_unique<State>();
  const TokenizerSettings settings = read_tokenizer_settings(folder);
  for (const std::string_view name : kNamedTokens) {
    if (std::string token = settings.token(name); !token.empty()) state->variables[name] = token;
  }
  try {
    if (source.size() > kMaxSource) {
      fail(ErrorKind::Invalid, "the model's chat template is over {} bytes long", kMaxSource);
    }
    state->source = without_generation_tags(decode_text(source));
    bridge::Template* made = nullptr;
    take(paddock_template_new(bridge::lend(state->source), format_now, &made),
         "the model's chat template does not parse (mend it, or choose another formatter)");
    state->handle = {made, bridge::paddock_template_free};
  } catch (const Error& error) {
    state->fault = error.what();
  }
  state_ = std::move(state);
}

ChatTemplate::~ChatTemplate() = default;

std::string ChatTemplate::render(std::span<const chat::Message> messages,
                                 bool add_generation_prompt, const ObjectText& kwargs) const {
  Json variables = kwargs.json();
  variables["add_generation_prompt"] = add_generation_prompt;
  Json& listed = variables["messages"] = Json::array();
  for (const chat::Message& message : messages) {
    listed.push_back({{"role", to_string(message.role)}, {"content", message.text}});
    if (!message.name.empty()) listed.back()["name"] = message.name;
  }
  return render(variables);
}

std::string ChatTemplate::render(const Json& variables) const {
  if (!state_->handle) throw Error(ErrorKind::Invalid, state_->fault);
  Json all = state_->variables;
  all.update(variables);
  return take(paddock_template_render(state_->handle.get(), bridge::lend(dump_json(all))),
              "the model's chat template failed (mend it, or choose another formatter)");
}

bool ChatTemplate::mentions(std::string_view word) const { return state_->source.contains(word); }

}  // namespace paddock::text
