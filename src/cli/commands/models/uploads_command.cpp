#include <fmt/ranges.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/json/json_path.h"
#include "base/strings.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

void list_uploads(Console& console) {
  const Json listing = ApiClient().get("/uploads");
  if (console.json) return console.print_json(listing);
  Table table({"ID", "OWNER", "SENT", "SIZE", "SUBMISSIONS"});
  for (const Json& upload : json_at(listing, "uploads")) {
    const auto holders = json_at(upload, "submissions").get<std::vector<std::string>>();
    table.add({{text_at(upload, "upload_id")},
               {text_at(upload, "owner")},
               {text_at(upload, "created_at")},
               {format_bytes(upload.at("bytes").get<uint64_t>())},
               {fmt::to_string(fmt::join(holders, ", "))}});
  }
  table.print(console.out);
  const bool has_quota = !json_at(listing, "quota").is_null();
  console.out.line(format_bytes(listing.at("bytes").get<uint64_t>()) +
                   (has_quota
                        ? " of a quota of " + format_bytes(listing.at("quota").get<uint64_t>())
                        : " in all"));
}

void delete_upload(Console& console, const std::string& id) {
  const Json deleted = ApiClient().remove("/uploads/" + path_segment(id));
  if (console.json) return console.print_json(deleted);
  console.out.line(fmt::format("{} is deleted, which frees {}", id,
                               format_bytes(deleted.at("bytes").get<uint64_t>())));
}

}  // namespace

Command uploads_command() {
  const auto id = std::make_shared<std::string>();
  const Command remove{
      .name = "delete",
      .summary = "Delete one for good, once its submissions are torn down",
      .examples = {"uploads delete UPLOAD_ID"},
      .arguments = {{"UPLOAD_ID", id.get(), "As `uploads list` shows it", "", true}},
      .run = [id](Console& console) { delete_upload(console, *id); }};
  return {.name = "uploads",
          .summary = "List or delete the folders that were sent to the server",
          .examples = {"uploads", "uploads delete UPLOAD_ID"},
          .run = list_uploads,
          .subcommands = {{.name = "list",
                           .summary = "List them, with their sizes and the quota",
                           .examples = {"uploads list --json"},
                           .run = list_uploads},
                          remove}};
}

}  // namespace paddock::cli
