#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "server/access/sessions.h"

namespace paddock::cli {
namespace {

void sign_in(Console& console) {
  ApiClient api;
  if (api.connection().is_private()) {
    fail(ErrorKind::Unavailable, "no server is running; `paddock serve` prints a sign-in link");
  }
  Json link = api.post("/sign-in-links");
  link["url"] = api.connection().url() + text_at(link, "path");
  if (console.json) return console.print_json(link);
  console.err.line(
      fmt::format("Open this within {} minutes. It works once:", access::kLinkLife.count()));
  console.out.line(text_at(link, "url"));
}

}  // namespace

Command sign_in_command() {
  return {.name = "sign-in",
          .summary = "Print a link that signs a browser in to the web pages",
          .examples = {"sign-in"},
          .run = sign_in};
}

}  // namespace paddock::cli
