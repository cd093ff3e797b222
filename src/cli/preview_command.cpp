#include <nlohmann/json.hpp>

#include <memory>

#include "cli/commands.h"
#include "cli/submission_file.h"
#include "convert/model_files.h"
#include "hub/snapshot.h"
#include "protocol/chat_fields.h"
#include "text/template_lint.h"

namespace paddock::cli {
namespace {

struct Options {
  std::string model;
  std::string revision;
  std::optional<std::string> base;
  std::optional<Path> file;
  std::optional<Path> chat;
  std::optional<std::string> formatter;
};

// The fields of a submission that shape its prompts, and the conversation to try them on.
struct Trial {
  chat::Formatter formatter;
  chat::GenerationParams params;
  text::TokenizerOptions tokenizer;
  chat::Conversation conversation = text::sample_conversation();
};

Trial read_trial(const Options& options) {
  Json submission = options.file ? read_submission_file(*options.file) : Json::object();
  if (options.formatter) submission["formatter"] = *options.formatter;
  Trial trial;
  Problems problems;
  FieldReader fields(submission, problems);
  protocol::read_formatter(fields, "formatter", trial.formatter);
  protocol::read_generation_params(fields, trial.params);
  fields.read("fix_mistral_regex", trial.tokenizer.fix_mistral_regex);
  problems.raise("submission");
  if (options.chat) {
    const Json body = read_json_file(*options.chat);
    FieldReader chat_fields(body, problems);
    trial.conversation = protocol::read_conversation(chat_fields);
    problems.raise("chat");
  }
  return trial;
}

// An adapter's tokenizer is put together in `scratch`, from its own files and its base's.
Path fetch_tokenizer(const Options& options, const Path& scratch) {
  hub::ModelSource source = hub::parse_model(options.model);
  if (!source.is_folder() && !options.revision.empty()) source.revision = options.revision;
  const hub::Settings settings = hub::Settings::from_environment();
  hub::Snapshot snapshot(source, settings);
  if (snapshot.find("adapter_config.json") && (options.base || !snapshot.find("config.json"))) {
    convert::ModelFiles(source, {.given = options.base.transform(hub::parse_model)}, settings, {})
        .copy_tokenizer(scratch);
    return scratch;
  }
  for (const std::string_view name : text::tokenizer_file_names()) {
    if (snapshot.find(name) != nullptr) snapshot.fetch(name);
  }
  return snapshot.folder();
}

void preview(const Options& options, Console& console) {
  const Trial trial = read_trial(options);
  const TemporaryFolder scratch;
  const Path folder = fetch_tokenizer(options, scratch.path());
  const text::PromptBuilder model(folder, trial.tokenizer);

  const chat::Formatter formatter = chat::resolve(trial.formatter, model.has_chat_template());
  const std::vector<std::string> stopping_words =
      trial.params.stopping_words.value_or(chat::default_stopping_words(formatter));
  const text::Prompt prompt =
      model.build(trial.conversation, formatter, trial.params.max_input_tokens);
  std::vector<std::string> warnings = model.tokenizer().warnings();
  warnings.append_range(text::lint_formatter(formatter, stopping_words, &model));

  if (console.json) {
    return console.print_json(
        {{"model_input", prompt.text},
         {"prompt_tokens", prompt.tokens.size()},
         {"tokens", prompt.tokens},
         {"dropped_messages", prompt.dropped_messages},
         {"formatter", protocol::to_json(formatter)},
         {"stopping_words", stopping_words},
         {"has_chat_template", model.has_chat_template()},
         {"tokenizer_folder", folder == scratch.path() ? "" : folder.string()},
         {"warnings", warnings}});
  }
  console.out.line(prompt.text);
  console.err.line(fmt::format("{} of at most {} tokens; {} messages dropped", prompt.tokens.size(),
                               trial.params.max_input_tokens, prompt.dropped_messages),
                   Style::Dim);
  for (const std::string& warning : warnings) console.warn(warning);
}

}  // namespace

Command preview_command() {
  const auto options = std::make_shared<Options>();
  return {
      .name = "preview",
      .summary = "Show the prompt that a model would get, and check its templates",
      .examples = {"preview HuggingFaceTB/SmolLM2-135M-Instruct --formatter chatml",
                   "preview ./my-checkpoint --file submission.yaml --chat chat.json"},
      .arguments =
          {
              {"MODEL", &options->model, "org/name[@revision], a Hugging Face URL or a folder", "",
               true},
              {"-f,--file", &options->file, "A submission, for its formatter and parameters", "F"},
              {"--formatter", &options->formatter, "A preset, in place of the file's", "NAME"},
              {"--chat", &options->chat, "A chat request's body, in place of the sample", "F"},
              {"--revision", &options->revision, "A branch, tag or commit", "R"},
              {"--base", &options->base, "A LoRA adapter's base, if not the one it names", "MODEL"},
          },
      .run = [options](Console& console) { preview(*options, console); },
  };
}

}  // namespace paddock::cli
