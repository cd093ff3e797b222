#include <nlohmann/json.hpp>

#include "base/net/url.h"
#include "base/os/machine.h"
#include "base/strings.h"
#include "cli/commands.h"
#include "cli/flags/data_folder.h"
#include "cli/interruption.h"
#include "server/app/announcement.h"
#include "server/app/backup/backup.h"
#include "server/platform/settings/config.h"

namespace paddock::cli {
namespace {

struct BackupFlags {
  Path destination;
  platform::ConfigSources config;
  bool allows_missing = false;
};

// Whoever has set PADDOCK_URL expects that server's data, and must not get another's.
void require_local_installation() {
  const std::optional<std::string> chosen = environment_variable("PADDOCK_URL");
  if (!chosen) return;
  if (const std::optional<app::Address> local = app::find_announced(data_folder())) {
    const Url url = parse_url(trim(*chosen));
    const Url own = parse_url(local->url);
    if (url.port == own.port && (url.is_loopback() || url.host == own.host)) return;
  }
  fail(ErrorKind::Invalid,
       "a backup reads the storage itself, and PADDOCK_URL is not the server on {}; unset it, and "
       "run this on the server's machine or with its --database and --artifacts",
       data_folder().string());
}

void print_backup(const app::BackupReport& report, Console& console) {
  if (console.json) {
    return console.print_json({{"folder", report.folder.string()},
                               {"database_version", report.database_version},
                               {"submissions", report.submissions},
                               {"artifacts", report.artifacts},
                               {"uploads", report.uploads},
                               {"bytes", report.bytes},
                               {"warnings", report.warnings}});
  }
  for (const std::string& warning : report.warnings) console.warn(warning);
  console.out.line(fmt::format("Wrote {}", report.folder.string()), Style::Good);
  console.out.line(fmt::format("  submissions  {}", report.submissions));
  console.out.line(fmt::format("  artifacts    {}", report.artifacts));
  console.out.line(fmt::format("  uploads      {}", report.uploads));
  console.out.line(fmt::format("  size         {}", format_bytes(report.bytes)));
  console.out.line("It is a data folder: to restore it, point PADDOCK_HOME at a copy of it.");
}

void write_backup(const BackupFlags& flags, Console& console) {
  require_local_installation();
  const std::optional<Path> config_file =
      platform::find_config_file(flags.config.file, data_folder());
  const Interruption interruption;
  const app::BackupOrder order{
      .data_folder = data_folder(),
      .config_file = config_file,
      .settings = platform::read_settings({config_file, flags.config.flags}),
      .destination = flags.destination,
      .allows_missing = flags.allows_missing,
      .on_step = [&](std::string_view step) { console.err.line(step, Style::Dim); },
      .stop = interruption.token()};
  print_backup(app::back_up(order), console);
}

}  // namespace

Command backup_command() {
  const auto flags = std::make_shared<BackupFlags>();
  return {
      .name = "backup",
      .summary = "Copy the whole installation to a new data folder, even while it serves",
      .examples = {"backup /backups/paddock-monday", "backup copy --config /etc/paddock.yaml"},
      .arguments = {{"DIR", &flags->destination, "A new folder, outside the data folder", "DIR",
                     true},
                    {"--allow-missing", &flags->allows_missing,
                     "Go on if a submission's files are missing or damaged"},
                    {"--config", &flags->config.file, "The server's settings", "F"},
                    {"--database", &flags->config.flags["database"],
                     "The server's PostgreSQL database, if it has one", "URL"},
                    {"--artifacts", &flags->config.flags["artifacts"],
                     "The server's s3://bucket/prefix or folder, if it has one", "PLACE"}},
      .run = [flags](Console& console) { write_backup(*flags, console); },
  };
}

}  // namespace paddock::cli
