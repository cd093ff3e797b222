#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/encoding/utf8.h"
#include "base/formats/table_reader.h"
#include "cli/files/vote_file.h"
#include "fuzz/checks.h"
#include "fuzz/targets.h"

namespace paddock::fuzz {
namespace {

// The sanitizer guards the end of these bytes, which it cannot do for a mapped file.
void read_rows(std::string_view bytes) {
  const std::array columns{TableColumn{{"model_a", "left", "model_1", "left_model"}},
                           TableColumn{{"winner"}, false}};
  size_t line = 1;
  read_table(bytes, "votes", columns, [&](const TableRow& row) {
    expect(row.cells.size() == columns.size() && is_utf8(row[0]) && is_utf8(row[1]));
    expect(std::exchange(line, row.line) <= row.line && row.line <= bytes.size());
  });
}

// What stats/votes.h asks of its callers.
void expect_fit_to_rate(const cli::VoteLog& log) {
  const int models = static_cast<int>(log.models.size());
  expect(std::set(log.models.begin(), log.models.end()).size() == log.models.size());
  for (const std::string& name : log.models) expect(!name.empty() && is_utf8(name));
  for (const stats::Vote& vote : log.votes) {
    expect(vote.a != vote.b && std::min(vote.a, vote.b) >= 0 && std::max(vote.a, vote.b) < models);
    expect(vote.score == 0 || vote.score == 0.5F || vote.score == 1);
    expect(vote.voter >= stats::kUnknownVoter && vote.voter < std::ssize(log.votes));
    expect(std::abs(vote.length_gap) <= 1);
  }
  // Each model is named by a vote, so none is a group of its own.
  const std::vector<int> groups = stats::find_groups(log.votes, models);
  expect(!groups.empty() && 2 * std::ranges::max(groups) < models);
}

}  // namespace

void votes(std::string_view bytes) {
  passes([&] { read_rows(bytes); });

  cli::VoteColumns wanted{.lengths = bytes.contains("length_a") || bytes.contains("reply_a")};
  if (bytes.contains("voter")) wanted.voter = "voter";
  cli::VoteLog log;
  if (passes([&] { log = cli::read_vote_file(scratch_file("votes", bytes), wanted); })) {
    expect_fit_to_rate(log);
  }
}

}  // namespace paddock::fuzz
