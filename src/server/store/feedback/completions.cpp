#include "server/store/feedback/completions.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <map>
#include <utility>

#include "base/enum_names.h"
#include "domain/protocol/openai/chat_fields.h"
#include "server/store/feedback/tallies.h"
#include "server/store/rows.h"

namespace paddock::store {
namespace {

// What a reply's rows and their indexes take besides its texts, roughly.
constexpr int64_t kBytesPerCompletion = 1200;
constexpr int64_t kBytesPerDigest = 200;

constexpr auto kThumbNames = enum_names<Thumb>("", "up", "down");

constexpr std::string_view kCompletionColumns =
    "id, completions.created_at, kept_by, user_id, model, submission_id, blend_id, conversation_id,"
    " turn_id, history_digest, candidates, counts, is_retried, went_on, is_ended, thumb,"
    " thumb_index, edit_index, is_chosen, chosen_index, saw_all_candidates";

int small_integer(const Value& value) { return static_cast<int>(value.integer()); }

Completion completion_in(const Row& row) {
  return {.id = row[0].text(),
          .created = row[1].time(),
          .kept_by = row[2].text(),
          .user_id = row[3].text(),
          .model = row[4].text(),
          .submission_id = row[5].text(),
          .blend_id = row[6].text(),
          .conversation_id = row[7].text(),
          .turn_id = row[8].text(),
          .history_digest = row[9].text(),
          .candidates = small_integer(row[10]),
          .counts = row[11].integer() != 0,
          .reactions = {.is_retried = row[12].integer() != 0,
                        .went_on = row[13].integer() != 0,
                        .is_ended = row[14].integer() != 0,
                        .thumb = kThumbNames.parse(row[15].text()).value(),
                        .thumb_index = small_integer(row[16]),
                        .edit_index = unless_null(row[17], small_integer),
                        .is_chosen = row[18].integer() != 0,
                        .chosen_index = small_integer(row[19]),
                        .saw_all_candidates = row[20].integer() != 0}};
}

std::vector<Completion> completions_where(Sql& sql, std::string_view condition,
                                          Parameters parameters) {
  return read_all(
      sql.run(fmt::format("SELECT {} FROM completions WHERE {}", kCompletionColumns, condition),
              parameters),
      completion_in);
}

std::optional<Completion> only_one(std::vector<Completion> found) {
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

void add_completion_usage(Sql& sql, std::string_view kept_by, int64_t bytes) {
  sql.run(
      "INSERT INTO completion_usage (kept_by, bytes) VALUES ($1, $2) ON CONFLICT (kept_by)"
      " DO UPDATE SET bytes = completion_usage.bytes + excluded.bytes",
      {kept_by, bytes});
}

// In one statement, since the owner's other requests wait meanwhile.
void insert_digests(Sql& sql, const Completion& completion, std::span<const ReplyDigest> digests) {
  if (digests.empty()) return;
  std::vector<Value> values{completion.id, completion.created};
  std::vector<std::string> tuples;
  for (const auto& [digest, index] : digests) {
    tuples.push_back(fmt::format("($1, $2, ${}, ${})", values.size() + 1, values.size() + 2));
    values.emplace_back(index);
    values.emplace_back(digest);
  }
  sql.execute(fmt::format("INSERT INTO completion_digests (completion_id, created_at, candidate,"
                          " digest) VALUES {} ON CONFLICT (completion_id, candidate)"
                          " DO UPDATE SET digest = excluded.digest",
                          fmt::join(tuples, ", ")),
              values);
}

// Their texts and digests go with them, by the foreign keys.
int64_t delete_completions_where(Sql& sql, std::string_view condition, Parameters parameters) {
  const std::vector<Row> deleted =
      sql.run(fmt::format("DELETE FROM completions WHERE {} RETURNING {}, bytes", condition,
                          kCompletionColumns),
              parameters);
  std::map<std::string, int64_t> freed;
  TallyChanges changes;
  for (const Row& row : deleted) {
    const Completion completion = completion_in(row);
    freed[completion.kept_by] += row.back().integer();
    changes.remove(completion, completion.reactions);
  }
  for (const auto& [kept_by, bytes] : freed) add_completion_usage(sql, kept_by, -bytes);
  changes.apply(sql);
  return std::ssize(deleted);
}

}  // namespace

void lock_completions_of(Sql& sql, std::string_view kept_by) {
  add_completion_usage(sql, kept_by, 0);
}

void insert_completion(Sql& sql, const Completion& completion,
                       const std::optional<CompletionTexts>& texts,
                       std::span<const ReplyDigest> digests) {
  // As JSON, since a message may hold a NUL and a column may not.
  const std::string said =
      texts ? dump_json({{"conversation", protocol::to_json(texts->conversation)},
                         {"candidates", texts->candidates}})
            : "";
  const int64_t bytes =
      std::ssize(said) + kBytesPerCompletion + kBytesPerDigest * std::ssize(digests);
  sql.run(
      "INSERT INTO completions (id, created_at, kept_by, user_id, model, submission_id, blend_id,"
      " conversation_id, turn_id, history_digest, candidates, counts, bytes)"
      " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
      {completion.id, completion.created, completion.kept_by, completion.user_id, completion.model,
       completion.submission_id, completion.blend_id, completion.conversation_id,
       completion.turn_id, completion.history_digest, completion.candidates,
       completion.counts ? 1 : 0, bytes});
  if (texts) {
    sql.run("INSERT INTO completion_texts (completion_id, texts, edit) VALUES ($1, $2, '')",
            {completion.id, said});
  }
  insert_digests(sql, completion, digests);
  add_completion_usage(sql, completion.kept_by, bytes);

  TallyChanges changes;
  changes.add(completion, {});
  changes.apply(sql);
}

void save_reactions(Sql& sql, const Completion& completion, const Reactions& before) {
  const Reactions& now = completion.reactions;
  if (now == before) return;
  const bool is_kept = sql.finds(
      "UPDATE completions SET is_retried = $2, went_on = $3, is_ended = $4, thumb = $5,"
      " thumb_index = $6, edit_index = $7, is_chosen = $8, chosen_index = $9,"
      " saw_all_candidates = $10 WHERE id = $1 RETURNING id",
      {completion.id, now.is_retried ? 1 : 0, now.went_on ? 1 : 0, now.is_ended ? 1 : 0,
       kThumbNames.of(now.thumb), now.thumb_index, nullable(now.edit_index), now.is_chosen ? 1 : 0,
       now.chosen_index, now.saw_all_candidates ? 1 : 0});
  if (!is_kept) return;
  TallyChanges changes;
  changes.remove(completion, before);
  changes.add(completion, now);
  changes.apply(sql);
}

void save_edit(Sql& sql, const Completion& completion, std::string_view text,
               std::string_view digest) {
  const auto earlier =
      sql.texts("SELECT edit FROM completion_texts WHERE completion_id = $1", {completion.id});
  if (earlier.empty()) return;
  const std::string edit = storable_text(text);
  const int64_t growth = std::ssize(edit) - std::ssize(earlier.front());
  if (!sql.finds("UPDATE completions SET bytes = bytes + $2 WHERE id = $1 RETURNING id",
                 {completion.id, growth})) {
    return;
  }
  sql.run("UPDATE completion_texts SET edit = $2 WHERE completion_id = $1", {completion.id, edit});
  const ReplyDigest of_edit{std::string(digest), kIndexOfEdit};
  insert_digests(sql, completion, {&of_edit, 1});
  add_completion_usage(sql, completion.kept_by, growth);
}

void merge_turns(Sql& sql, std::string_view turn_id, std::string_view into) {
  sql.run("UPDATE completions SET turn_id = $2 WHERE turn_id = $1", {turn_id, into});
}

std::optional<Completion> find_completion(Sql& sql, std::string_view id) {
  return only_one(completions_where(sql, "id = $1", {id}));
}

std::optional<CompletionTexts> find_completion_texts(Sql& sql, std::string_view id) {
  const auto rows =
      sql.run("SELECT texts, edit FROM completion_texts WHERE completion_id = $1", {id});
  return read_first(rows, [](const Row& row) {
    const Json said = Json::parse(row[0].text());
    Problems problems;
    FieldReader fields(said.at("conversation"), problems);
    return CompletionTexts{protocol::read_conversation(fields),
                           said.at("candidates").get<std::vector<std::string>>(), row[1].text()};
  });
}

std::vector<Completion> attempts_of(Sql& sql, std::string_view turn_id) {
  return completions_where(sql, "turn_id = $1 ORDER BY created_at, id", {turn_id});
}

std::optional<Completion> last_attempt(Sql& sql, std::string_view history_digest,
                                       std::string_view model, Time until) {
  return only_one(completions_where(
      sql,
      "history_digest = $1 AND model = $2 AND created_at <= $3 ORDER BY created_at DESC LIMIT 1",
      {history_digest, model, until}));
}

std::vector<ReplyMatch> replies_with_digest(Sql& sql, std::string_view digest, int max) {
  const std::string query = fmt::format(
      "SELECT {}, candidate FROM completion_digests JOIN completions ON id = completion_id"
      " WHERE digest = $1 ORDER BY completion_digests.created_at DESC LIMIT $2",
      kCompletionColumns);
  return read_all(sql.run(query, {digest, max}), [](const Row& row) {
    return ReplyMatch{completion_in(row), small_integer(row.back())};
  });
}

// The index leaves out replies without a user, so each statement says that it wants none of those.
std::vector<Completion> completions_of_user(Sql& sql, std::string_view kept_by,
                                            std::string_view user_id, int max) {
  // The || keeps the planner off the owner's index, by which it would read all of their users.
  return completions_where(
      sql,
      "user_id = $1 AND user_id <> '' AND kept_by || '' = $2 ORDER BY created_at DESC LIMIT $3",
      {user_id, kept_by, max});
}

bool has_counted_completions(Sql& sql, std::string_view user_id) {
  return sql.finds(
      "SELECT 1 FROM completions WHERE user_id = $1 AND user_id <> '' AND counts = 1 LIMIT 1",
      {user_id});
}

std::vector<ListedCompletion> counted_completions(Sql& sql, const Completion& after, Time until,
                                                  int max) {
  const std::string query = fmt::format(
      "SELECT {}, (SELECT COUNT(*) FROM completions AS attempts"
      " WHERE attempts.turn_id = completions.turn_id) FROM completions"
      " WHERE (created_at, id) > ($1, $2) AND created_at <= $3 AND counts = 1"
      " AND NOT EXISTS (SELECT 1 FROM voters"
      " WHERE voters.user_id = completions.user_id AND is_voided = 1)"
      " ORDER BY created_at, id LIMIT $4",
      kCompletionColumns);
  return read_all(sql.run(query, {after.created, after.id, until, max}), [](const Row& row) {
    return ListedCompletion{completion_in(row), row.back().integer() > 1};
  });
}

void limit_completions(Sql& sql, std::string_view kept_by, uint64_t max_bytes) {
  constexpr int kMaxDeletions = 1000;
  for (int deleted = 0; deleted < kMaxDeletions; ++deleted) {
    const auto usage = sql.run("SELECT bytes FROM completion_usage WHERE kept_by = $1", {kept_by});
    if (usage.empty() || std::cmp_less_equal(usage[0][0].integer(), max_bytes)) return;
    delete_completions_where(
        sql, "id = (SELECT id FROM completions WHERE kept_by = $1 ORDER BY created_at LIMIT 1)",
        {kept_by});
  }
}

int64_t delete_completions_before(Sql& sql, Time cutoff, int max) {
  return delete_completions_where(
      sql, "id IN (SELECT id FROM completions WHERE created_at < $1 ORDER BY created_at LIMIT $2)",
      {cutoff, max});
}

int64_t delete_completions_of_user(Sql& sql, std::string_view user_id) {
  return delete_completions_where(sql, "user_id = $1 AND user_id <> ''", {user_id});
}

int64_t delete_completions_kept_by(Sql& sql, std::string_view kept_by) {
  return delete_completions_where(sql, "kept_by = $1", {kept_by});
}

}  // namespace paddock::store
