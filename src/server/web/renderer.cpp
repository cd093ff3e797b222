#include "server/web/renderer.h"

#include <inja/inja.hpp>

#include <map>

#include "base/error.h"
#include "base/json/json_path.h"
#include "base/net/url.h"
#include "domain/facts/format.h"

namespace paddock::web {
namespace {

constexpr std::string_view kFolder = "templates/";

// inja escapes strings alone, and prints a list or an object as raw JSON. So each "{{ x }}" becomes
// "{{ text(x) }}".
std::string printing_only_text(std::string_view source) {
  std::string result;
  for (size_t open = source.find("{{"); open != std::string_view::npos; open = source.find("{{")) {
    const size_t close = source.find("}}", open);
    if (close == std::string_view::npos) break;
    result += source.substr(0, open);
    result += fmt::format("{{{{ text({}) }}}}", source.substr(open + 2, close - open - 2));
    source.remove_prefix(close + 2);
  }
  return result.append(source);
}

void add_functions(inja::Environment& environment) {
  const auto add = [&](const std::string& name, std::string (*function)(const Json&)) {
    environment.add_callback(name, 1,
                             [function](inja::Arguments& given) { return function(*given[0]); });
  };
  add("text", [](const Json& value) { return text_at(value, ""); });
  add("url", [](const Json& value) { return escape_url_part(text_at(value, "")); });
  add("count", facts::format_count);
  add("figure", facts::format_figure);
  add("hundredths", facts::format_hundredths);
  add("percent", facts::format_percent);
  add("seconds", facts::format_seconds);
  environment.add_callback("counted", 2, [](inja::Arguments& given) {
    return facts::format_counted(*given[0], text_at(*given[1], ""));
  });
}

}  // namespace

struct Renderer::State {
  inja::Environment environment;
  std::map<std::string, inja::Template, std::less<>> templates;
};

Renderer::Renderer(const EmbeddedFolder& files) : state_(std::make_unique<State>()) {
  inja::Environment& environment = state_->environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  add_functions(environment);
  for (const EmbeddedFile& file : files.files) {
    if (!file.path.starts_with(kFolder)) continue;
    const std::string name(file.path.substr(kFolder.size()));
    try {
      state_->templates[name] = environment.parse(printing_only_text(file.content));
    } catch (const inja::InjaError& error) {
      fail(ErrorKind::Internal, "the template {} is faulty: {}", name, error.what());
    }
    environment.include_template(name, state_->templates[name]);
  }
}

Renderer::~Renderer() = default;

std::string Renderer::render(std::string_view name, const Json& data) const try {
  return state_->environment.render(state_->templates.at(std::string(name)), data);
} catch (const std::exception& error) {
  fail(ErrorKind::Internal, "the page {} could not be made: {}", name, error.what());
}

}  // namespace paddock::web
