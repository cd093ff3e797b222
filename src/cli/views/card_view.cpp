#include "cli/views/card_view.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "cli/views/measurement_view.h"
#include "cli/views/progress_display.h"
#include "cli/views/rating_view.h"

namespace paddock::cli {
namespace {

constexpr int kLabelColumns = 13;

// The parts that are not empty.
std::string joined(std::vector<std::string> parts, std::string_view separator = ", ") {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, separator));
}

// Each is empty where the field is null.
std::string with_text(const Json& root, std::string_view path, std::string_view pattern) {
  const std::string text = text_at(root, path);
  return text.empty() ? "" : fmt::format(fmt::runtime(pattern), text);
}
std::string with_number(const Json& root, std::string_view path, std::string_view pattern,
                        double scale = 1) {
  const std::optional<double> number = number_at(root, path);
  return number ? fmt::format(fmt::runtime(pattern), *number * scale) : "";
}

// A label and a value that hangs beside it, wrapped at spaces on a terminal.
void print_row(Output& output, std::string_view label, std::string_view value,
               Style label_style = Style::Dim) {
  if (value.empty()) return;
  const size_t room = std::max(output.columns() - kLabelColumns - 1, 30);
  for (std::string_view rest : split(value, '\n')) {
    do {
      const bool wraps = output.is_terminal() && rest.size() > room;
      const std::string_view line = rest.substr(0, wraps ? rest.rfind(' ', room) : rest.size());
      output.write(fmt::format("  {:<{}} ", std::exchange(label, ""), kLabelColumns - 3),
                   label_style);
      output.line(line);
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    } while (!rest.empty());
  }
}

std::string describe_source(const Json& card) {
  if (card.contains("submissions")) {
    std::vector<std::string> members;
    const Json& weights = json_at(card, "weights");
    for (const Json& id : card["submissions"]) {
      const size_t index = members.size();
      members.push_back(text_at(id, "") + (index < weights.size()
                                               ? with_number(weights[index], "", ", weight {:g}")
                                               : ""));
    }
    return joined(members, "\n");
  }
  const std::string revision = text_at(card, "revision").substr(0, 12);
  return joined({joined({text_at(card, "model_repo"), revision}, " at "),
                 joined({text_at(card, "endpoint.model"), text_at(card, "endpoint.url")}, " at "),
                 joined({text_at(card, "model_architecture"),
                         with_text(card, "model_size", "{} parameters")})},
                "\n");
}

std::string describe_artifact(const Json& card) {
  const Json& facts = json_at(card, "quantization");
  const std::optional<double> bytes = number_at(facts, "bytes");
  return joined({text_at(card, "profile"), bytes ? format_bytes(static_cast<uint64_t>(*bytes)) : "",
                 with_number(facts, "bits_per_weight", "{:.2f} bits a weight")});
}

std::string describe_loss(const Json& card) {
  const Json& facts = json_at(card, "quantization");
  const Json& reasons = json_at(card, "not_measured");
  if (reasons.contains("quantization.kl")) {
    return with_text(reasons["quantization.kl"], "", "not measured: {}");
  }
  return joined(
      {with_number(facts, "kl", "KL {:.2g}") + with_number(facts, "kl_standard_error", " ± {:.1g}"),
       with_number(facts, "top1_agreement", "same top token in {:.1f}%", 100) +
           with_text(facts, "predictions", " of {} predictions")});
}

std::string describe_formatter(const Json& formatter) {
  if (!formatter.is_object()) return text_at(formatter, "");
  if (!text_at(formatter, "preset").empty()) return text_at(formatter, "preset");
  std::vector<std::string> lines;
  for (const std::string_view part : {"memory", "prompt", "bot", "user", "response"}) {
    const Json& pattern = json_at(formatter, fmt::format("{}_template", part));
    lines.push_back(fmt::format("{:<9}{}", part, dump_json(pattern)));
  }
  return joined(lines, "\n");
}

std::string describe_sampling(const Json& card) {
  const Json& params = json_at(card, "generation_params");
  std::string ranking = with_number(params, "best_of", "best of {:.0f}");
  if (number_at(params, "best_of") > 1) {
    const std::string reward = text_at(card, "reward_model");
    ranking += ", ranked by " + (reward == "logprob" ? "mean log-probability" : reward);
  }
  std::vector<std::string> knobs;
  const std::pair<const char*, double> neutral_values[] = {{"temperature", -1},
                                                           {"top_p", 1},
                                                           {"min_p", 0},
                                                           {"top_k", 0},
                                                           {"presence_penalty", 0},
                                                           {"frequency_penalty", 0},
                                                           {"repetition_penalty", 1}};
  for (const auto& [name, neutral] : neutral_values) {
    const double value = number_at(params, name).value_or(neutral);
    if (value != neutral) knobs.push_back(fmt::format("{} {:g}", name, value));
  }
  knobs.push_back(with_number(params, "max_input_tokens", "{:.0f} tokens in"));
  knobs.push_back(with_number(params, "max_output_tokens", "{:.0f} out"));
  if (!json_at(params, "stopping_words").empty()) {
    knobs.push_back("stops at " + text_at(params, "stopping_words"));
  }
  return joined({ranking, joined(knobs)}, "\n");
}

std::string describe_round(const Json& round, std::string_view manner) {
  if (number_at(round, "requests").value_or(0) == 0) return "";
  const auto time = [&](std::string_view name, std::string_view path) {
    const std::optional<double> seconds = number_at(round, path);
    return seconds ? fmt::format("{} {}", name, format_duration(*seconds)) : "";
  };
  const std::string times =
      number_at(round, "requests") == 1
          ? time(with_text(round, "prompt_tokens", "{} prompt tokens in"), "mean")
          : joined({time("mean", "mean"), time("p50", "percentiles.50"),
                    time("p90", "percentiles.90"), time("p99", "percentiles.99")});
  return joined({fmt::format("{} {}, {} failed", text_at(round, "requests"), manner,
                             text_at(round, "failed")),
                 times},
                ": ");
}

std::string describe_stress(const Json& stress) {
  return joined(
      {describe_round(stress, "in turn"), describe_round(json_at(stress, "burst"), "at once"),
       describe_round(json_at(stress, "full_length"), "full-length"),
       describe_round(json_at(stress, "non_ascii"), "non-ASCII")},
      "\n");
}

std::string running_stage(const Json& card) {
  for (const Json& stage : json_at(card, "stages")) {
    if (text_at(stage, "status") == "running") return text_at(stage, "name");
  }
  return "";
}

void print_settings(Output& output, const Json& card) {
  print_row(output, card.contains("submissions") ? "Members" : "Model", describe_source(card));
  print_row(output, "Artifact", describe_artifact(card));
  print_row(output, "Loss", describe_loss(card));
  print_row(output, "Formatter", describe_formatter(json_at(card, "formatter")));
  print_row(output, "Sampling", describe_sampling(card));
}

void print_measurements(Output& output, const Json& card) {
  const auto described = [&](const std::string& name, std::string (*describe)(const Json&)) {
    const Json& report = json_at(card, name);
    return report.is_null() ? with_text(card, "not_measured." + name, "not measured: {}")
                            : describe(report);
  };
  print_row(output, "Safety", described("safety", describe_safety));
  if (status_style(text_at(card, "status")) == Style::Good) {
    print_row(output, "Gate", text_at(card, "app_traffic.reason"), Style::Warning);
  }
  print_row(output, "Throughput", described("profiling", describe_throughput));
  print_row(output, "Latency", describe_latencies(json_at(card, "latencies")));
}

void print_warnings(Output& output, const Json& warnings) {
  if (!warnings.empty()) output.line();
  for (const Json& warning : warnings) {
    print_row(output, "Warning", text_at(warning, ""), Style::Warning);
  }
}

}  // namespace

Style status_style(std::string_view status) {
  if (status == "deployed" || status == "protected") return Style::Good;
  if (status == "pending") return Style::Warning;
  return status == "failed" ? Style::Bad : Style::Dim;
}

void print_card(Output& output, const Json& card) {
  const std::string id = text_at(card, "submission_id");
  const std::string status = text_at(card, "status");
  output.write(id, Style::Bold).write("  ").line(status, status_style(status)).line();

  if (text_at(card, "display_name") != id) print_row(output, "Name", text_at(card, "display_name"));
  print_row(output, "Stage", running_stage(card));
  print_row(output, "Failure",
            joined({text_at(card, "failure.stage"), text_at(card, "failure.message")}, ": "),
            Style::Bad);
  print_settings(output, card);
  print_row(output, "Stress", describe_stress(json_at(card, "stress")));
  print_row(
      output, "Hardware",
      joined({text_at(card, "hardware.cpu"), with_text(card, "hardware.threads", "{} threads"),
              with_text(card, "hardware.engine", "{} engine")}));
  print_row(output, "Rating", describe_rating(card));
  print_row(output, "Verdict", describe_retirement(card));
  print_measurements(output, card);
  print_row(output, "Submitted",
            joined({text_at(card, "timestamp"), text_at(card, "developer_uid")}, " by "));
  print_warnings(output, json_at(card, "warnings"));

  if (text_at(card, "sample.reply").empty()) return;
  output.line();
  print_row(output, "Sample", text_at(card, "sample.message"));
  print_row(output, "Reply", text_at(card, "sample.reply"), Style::Accent);
}

void print_preview(Output& output, const Json& preview) {
  output.line("This would be submitted:", Style::Bold).line();
  print_settings(output, json_at(preview, "submission"));
  print_warnings(output, json_at(preview, "warnings"));
  const std::string prompt = text_at(preview, "model_input");
  if (prompt.empty()) return;
  output.line().line("The model would read a sample chat as:", Style::Bold).line().line(prompt);
}

void print_next_steps(Output& output, std::string_view id, bool server_runs) {
  const auto suggest = [&](const std::string& arguments, std::string_view purpose) {
    output.write(
        fmt::format("  {:<{}}", command_line(arguments), program_name().size() + id.size() + 24),
        Style::Accent);
    output.line(fmt::format("# {}", purpose), Style::Dim);
  };
  output.line().line("Next:", Style::Bold);
  suggest(fmt::format("chat {}", id), "talk to it");
  suggest(fmt::format("show {} --json", id), "every figure");
  if (!id.starts_with("blend_")) {
    suggest(fmt::format("resubmit {} --best-of 4", id), "try other settings");
  }
  if (!id.ends_with("_v1")) suggest("battle", "vote on it against the others");
  if (!server_runs) suggest("serve", "serve it to OpenAI clients");
}

}  // namespace paddock::cli
