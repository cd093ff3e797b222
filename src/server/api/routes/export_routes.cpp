#include <nlohmann/json.hpp>

#include "server/api/query.h"
#include "server/api/routes.h"
#include "server/arena/export.h"
#include "server/feedback/export.h"
#include "server/store/votes/battles.h"

namespace paddock::api {
namespace {

constexpr const char* kJsonLines = "application/jsonl; charset=utf-8";

// An export holds a page of battles and some lines, and one battle's texts in each of their forms.
constexpr uint64_t kBytesPerExport = uint64_t{2} << 20U;
constexpr uint64_t kExportedTextCopies = 10;

http::Reply download(std::string_view name, std::string content_type,
                     std::function<void(const http::Send&)> stream) {
  return {.content_type = std::move(content_type),
          .headers = {{"Content-Disposition", fmt::format("attachment; filename=\"{}\"", name)}},
          .stream = std::move(stream)};
}

http::Reply export_votes(Platform& platform, http::Call& call, const Caller&) {
  const arena::Board board = query_board(call);
  const arena::VoteSelection selection{.by_models = board == arena::Board::Auto,
                                       .with_uncounted = query_flag(call, "all").value_or(false),
                                       .fit = platform.arena.snapshot(board)};
  const bool is_csv = query_choice(call, "format", {"csv", "jsonl"}) != "jsonl";
  const auto format = is_csv ? arena::ExportFormat::Csv : arena::ExportFormat::JsonLines;
  call.reserve_memory(kBytesPerExport);
  return download(is_csv ? "votes.csv" : "votes.jsonl",
                  is_csv ? "text/csv; charset=utf-8" : kJsonLines,
                  [&platform, selection, format](const http::Send& send) {
                    arena::export_votes(*platform.database, selection, format, send);
                  });
}

http::Reply export_pairs(Platform& platform, http::Call& call, const Caller&) {
  const bool by_models = query_board(call) == arena::Board::Auto;
  const auto source = query_choice(call, "source", {"votes", "feedback"});
  const bool with_votes = source != "feedback";
  const bool with_feedback = source != "votes" && !by_models;
  const uint64_t longest_texts =
      std::max<uint64_t>(with_votes ? store::longest_texts_bytes(*platform.database) : 0,
                         with_feedback ? feedback::kMaxCompletionBytes : 0);
  call.reserve_memory(kBytesPerExport + kExportedTextCopies * longest_texts);
  const Time began = platform.clock.now();
  return download("pairs.jsonl", kJsonLines, [=, &platform](const http::Send& send) {
    if (with_votes) arena::export_pairs(*platform.database, by_models, send);
    if (with_feedback) feedback::export_pairs(*platform.database, began, send);
  });
}

http::Reply export_labels(Platform& platform, http::Call& call, const Caller&) {
  query_choice(call, "board", {"people"});  // models vote, and give no labels
  call.reserve_memory(kBytesPerExport + kExportedTextCopies * feedback::kMaxCompletionBytes);
  return download("labels.jsonl", kJsonLines, [&platform](const http::Send& send) {
    feedback::export_labels(*platform.database, platform.clock.now(), send);
  });
}

}  // namespace

std::vector<Route> export_routes() {
  return {
      {"GET", "/export/votes", Action::Administer,
       "Stream the votes; takes ?format=csv|jsonl, ?board=people|auto and ?all=true", "", "Csv",
       export_votes},
      {"GET", "/export/pairs", Action::Administer,
       "Stream {prompt, chosen, rejected} as JSON Lines; takes ?board=people|auto and "
       "?source=votes|feedback",
       "", "JsonLines", export_pairs},
      {"GET", "/export/labels", Action::Administer,
       "Stream {prompt, completion, label} as JSON Lines", "", "JsonLines", export_labels},
  };
}

}  // namespace paddock::api
