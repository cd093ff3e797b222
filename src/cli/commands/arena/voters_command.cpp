#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json/json_path.h"
#include "cli/client/api_client.h"
#include "cli/commands.h"
#include "cli/views/table.h"

namespace paddock::cli {
namespace {

void list_voters(Console& console) {
  const Json listing = ApiClient().get("/voters");
  if (console.json) return console.print_json(listing);
  Table table({"USER", "VOTES", "VOIDED", "VOTER ID"});
  for (const Json& voter : json_at(listing, "voters")) {
    const bool is_developer = json_at(voter, "developer") == true;
    table.add({{text_at(voter, "user_id") + (is_developer ? " (a developer)" : "")},
               {text_at(voter, "votes")},
               {json_at(voter, "voided") == true ? "yes" : "no"},
               {text_at(voter, "voter_id")}});
  }
  table.print(console.out);
}

// No URL's path can hold a name such as "..", so that voter goes by their voter id.
std::string voter_path(const ApiClient& api, const std::string& user) {
  if (user.find_first_not_of('.') != std::string::npos) return "/voters/" + path_segment(user);
  const Json listing = api.get("/voters?limit=1000000000");
  for (const Json& voter : listing.at("voters")) {
    if (voter.at("user_id") == user) return "/voters/" + path_segment(text_at(voter, "voter_id"));
  }
  fail(ErrorKind::NotFound, "nobody called '{}' has voted; `{}` lists who has", user,
       command_line("voters"));
}

void set_voided(Console& console, const std::string& user, bool is_voided) {
  const ApiClient api;
  const Json voter = api.post(voter_path(api, user) + (is_voided ? "/void" : "/restore"));
  if (console.json) return console.print_json(voter);
  console.out.line(
      fmt::format("The votes of {} {}", user, is_voided ? "no longer count" : "count again"));
}

void forget(Console& console, const std::string& user) {
  const ApiClient api;
  const Json gone = api.remove(voter_path(api, user));
  if (console.json) return console.print_json(gone);
  console.out.line(json_at(gone, "was_known") == true
                       ? fmt::format("{} is forgotten; conversations deleted: {}", user,
                                     text_at(gone, "conversations_deleted"))
                       : fmt::format("Nothing is stored about {}", user));
  if (json_at(gone, "erasure_deferred") == true) {
    console.out.line(
        "A long read, such as a backup, keeps erased data in the database's files; the server "
        "clears them when it ends");
  }
}

}  // namespace

Command voters_command() {
  auto name = std::make_shared<std::string>();
  const Argument user{.names = "USER", .target = name.get(), .help = "A user_id", .required = true};
  return {
      .name = "voters",
      .summary = "List, void or forget the people who vote",
      .examples = {"voters void USER", "voters forget USER"},
      .run = list_voters,
      .subcommands = {{.name = "list",
                       .summary = "The 100 with the most votes",
                       .examples = {"voters list --json"},
                       .run = list_voters},
                      {.name = "void",
                       .summary = "Take a user's votes and feedback out of all figures",
                       .examples = {"voters void USER"},
                       .arguments = {user},
                       .run = [name](Console& console) { set_voided(console, *name, true); }},
                      {.name = "restore",
                       .summary = "Put them back",
                       .examples = {"voters restore USER"},
                       .arguments = {user},
                       .run = [name](Console& console) { set_voided(console, *name, false); }},
                      {.name = "forget",
                       .summary = "Delete a user's conversations and user_id; the outcomes stay",
                       .examples = {"voters forget USER"},
                       .arguments = {user},
                       .run = [name](Console& console) { forget(console, *name); }}},
  };
}

}  // namespace paddock::cli
