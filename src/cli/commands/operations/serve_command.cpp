#include <nlohmann/json.hpp>

#include "base/net/url.h"
#include "base/os/machine.h"
#include "base/os/signals.h"
#include "cli/commands.h"
#include "cli/flags/data_folder.h"
#include "server/app/announcement.h"
#include "server/app/server.h"
#include "server/platform/settings/config.h"
#include "server/platform/settings/setting_table.h"
#include "server/platform/storage.h"

namespace paddock::cli {
namespace {

constexpr Seconds kTrimInterval{10};

struct ServeOptions {
  std::vector<std::string> models;
  platform::ConfigSources config;
};

void greet(const app::Server& server, const std::vector<std::string>& ids, Console& console) {
  const Path folder = data_folder();
  // What a server for other machines prints may go to a log collector.
  const bool is_private = console.out.is_terminal() || parse_url(server.url()).is_loopback();
  const std::string sign_in_url = is_private ? server.new_sign_in_url() : "";
  if (console.json) {
    console.print_json_line({{"url", server.url()},
                             {"sign_in_url", is_private ? Json(sign_in_url) : Json()},
                             {"data_folder", folder.string()},
                             {"submissions", ids}});
    return;
  }
  console.out.write("Paddock is serving at ").line(server.url(), Style::Accent);
  console.out.write("  sign in    ")
      .line(is_private ? sign_in_url : command_line("sign-in"), Style::Accent);
  console.out.line(fmt::format("  data       {}", folder.string()));
  if (const Path key_file = app::Server::admin_key_file(folder);
      std::filesystem::exists(key_file)) {
    console.out.line(fmt::format("  admin key  {}", key_file.string()));
  }
  for (const std::string& id : ids) console.out.line(fmt::format("  model      {}", id));
}

void serve(const ServeOptions& options, Console& console) {
  const platform::Settings settings = platform::read_settings(
      {platform::find_config_file(options.config.file, data_folder()), options.config.flags});
  std::vector<hub::ModelSource> models;
  models.reserve(options.models.size());
  for (const std::string& model : options.models) models.push_back(hub::parse_model(model));
  log::configure(settings.log_level, settings.log_format);

  use_few_heaps();
  const StopSignal stop;
  app::Server server(data_folder(), settings, app::Server::Life::Lasting);
  if (const Url url = parse_url(server.url()); url.scheme == "http" && !url.is_loopback()) {
    log::warning("keys cross the network in the clear; see --tls-certificate and --tls-key");
  }
  {
    const app::Announcement announcement(data_folder(),
                                         {server.local_url(), server.local_key(),
                                          platform::describe_storage(data_folder(), settings)});
    std::vector<std::string> ids;
    ids.reserve(models.size());
    for (const hub::ModelSource& model : models) ids.push_back(server.ensure_submitted(model));
    greet(server, ids, console);
    while (!stop.wait_for(kTrimInterval)) release_free_memory();
  }
  log::info("stopping once the requests under way are answered; a second signal stops at once");
  server.drain();
}

}  // namespace

Command serve_command() {
  const auto options = std::make_shared<ServeOptions>();
  std::vector<Argument> arguments = {
      {"MODEL", &options->models, "org/name[@revision], a Hugging Face URL or a folder"},
      {"--config", &options->config.file, "A YAML file of the settings below", "F"}};
  for (const platform::Setting& setting : platform::setting_table()) {
    arguments.push_back({.names = setting.flag(),
                         .target = &options->config.flags[std::string(setting.name)],
                         .help = std::string(setting.help),
                         .value_name = std::string(setting.value_name),
                         .heading = "Settings"});
  }
  return {
      .name = "serve",
      .summary = "Run the platform, and submit the models named that it does not have yet",
      .examples = {"serve", "serve HuggingFaceTB/SmolLM2-135M-Instruct --port 8000"},
      .arguments = arguments,
      .run = [options](Console& console) { serve(*options, console); },
  };
}

}  // namespace paddock::cli
