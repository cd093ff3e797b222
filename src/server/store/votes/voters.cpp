#include "server/store/votes/voters.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/crypto/hash.h"
#include "base/crypto/hmac.h"
#include "server/store/rows.h"
#include "server/store/votes/seeds.h"

namespace paddock::store {
namespace {

constexpr std::string_view kVoterColumns = "id, user_id, developer, is_voided";

Voter voter_in(const Row& row) {
  const bool is_developer = !row[2].is_null();
  return {.id = row[0].text(),
          .user_id = unless_null(row[is_developer ? 2 : 1], &Value::text),
          .kind = is_developer ? VoterKind::Developer : VoterKind::User,
          .is_voided = row[3].integer() != 0};
}

std::string_view name_column(VoterKind kind) {
  return kind == VoterKind::Developer ? "developer" : "user_id";
}

std::optional<Voter> find_voter_by(Sql& sql, std::string_view column, std::string_view value) {
  return read_first(
      sql.run(fmt::format("SELECT {} FROM voters WHERE {} = $1", kVoterColumns, column), {value}),
      voter_in);
}

std::string name_digest(Sql& sql, std::string_view name, VoterKind kind) {
  return sha256(
      hmac_sha256(seed_named(sql, "voters"), fmt::format("{}:{}", name_column(kind), name)));
}

bool has_forgotten_voids(Sql& sql) {
  return sql.finds("SELECT 1 FROM voters WHERE name_digest IS NOT NULL LIMIT 1");
}

}  // namespace

std::string enrol_voter(Sql& sql, std::string_view name, VoterKind kind) {
  if (const auto known = find_voter(sql, name, kind)) return known->id;

  // The void passes to a new voter id, so that the old votes stay without a name.
  const bool was_voided =
      has_forgotten_voids(sql) &&
      sql.finds("UPDATE voters SET name_digest = NULL WHERE name_digest = $1 RETURNING id",
                {name_digest(sql, name, kind)});
  // The update changes nothing, but has the row returned if another battle made it first.
  return sql
      .texts(fmt::format("INSERT INTO voters (id, {0}, is_voided) VALUES ($1, $2, $3)"
                         " ON CONFLICT ({0}) WHERE {0} IS NOT NULL"
                         " DO UPDATE SET is_voided = voters.is_voided RETURNING id",
                         name_column(kind)),
             {"voter_" + random_hex(10), name, was_voided ? 1 : 0})
      .front();
}

void renew_void(Sql& sql, std::string_view user_id) {
  if (has_forgotten_voids(sql) && sql.finds("SELECT 1 FROM voters WHERE name_digest = $1",
                                            {name_digest(sql, user_id, VoterKind::User)})) {
    enrol_voter(sql, user_id);
  }
}

std::optional<Voter> find_voter(Sql& sql, std::string_view name, VoterKind kind) {
  return find_voter_by(sql, name_column(kind), name);
}

std::optional<Voter> find_voter(Sql& sql, std::string_view name) {
  for (const VoterKind kind : {VoterKind::User, VoterKind::Developer}) {
    if (auto voter = find_voter(sql, name, kind)) return voter;
  }
  return find_voter_by(sql, "id", name);
}

void set_voided(Sql& sql, std::string_view voter_id, bool is_voided) {
  sql.run(is_voided ? "UPDATE voters SET is_voided = 1 WHERE id = $1"
                    : "UPDATE voters SET is_voided = 0, name_digest = NULL WHERE id = $1",
          {voter_id});
}

std::vector<std::string> voided_voter_ids(Sql& sql) {
  return sql.texts("SELECT id FROM voters WHERE is_voided = 1 ORDER BY id");
}

std::vector<std::string> new_submitter_ids(Sql& sql) {
  return sql.texts(
      "SELECT id FROM voters WHERE developer IS NOT NULL AND demoted_battles IS NULL"
      " AND developer IN (SELECT owner FROM submissions)");
}

void demote(Sql& sql, std::string_view voter_id) {
  const std::vector<Row> battles = sql.run(
      "UPDATE battles SET ranking = 'by_submitter' WHERE voter_id = $1 AND ranking = 'ranked'"
      " RETURNING id",
      {voter_id});
  sql.run("UPDATE voters SET demoted_battles = COALESCE(demoted_battles, 0) + $2 WHERE id = $1",
          {voter_id, static_cast<int64_t>(battles.size())});
}

std::vector<std::string> demoted_voter_ids(Sql& sql) {
  return sql.texts("SELECT id FROM voters WHERE demoted_battles > 0 ORDER BY id");
}

void unlink_voter(Sql& sql, const Voter& voter) {
  if (!voter.user_id) return;
  sql.run("UPDATE voters SET user_id = NULL, developer = NULL, name_digest = $2 WHERE id = $1",
          {voter.id, voter.is_voided ? name_digest(sql, *voter.user_id, voter.kind) : Value()});
}

bool has_battles(Sql& sql, std::string_view voter_id) {
  return sql.finds("SELECT 1 FROM battles WHERE voter_id = $1 LIMIT 1", {voter_id});
}

void note_forgetting(Sql& sql, std::string_view name, VoterKind kind, Time now) {
  sql.run(
      "INSERT INTO forgettings (name_digest, forgotten_at) VALUES ($1, $2)"
      " ON CONFLICT (name_digest) DO UPDATE SET forgotten_at = excluded.forgotten_at",
      {name_digest(sql, name, kind), now});
}

bool was_forgotten_since(Sql& sql, std::string_view name, VoterKind kind, Time since) {
  const auto digests =
      sql.texts("SELECT name_digest FROM forgettings WHERE forgotten_at >= $1", {since});
  return !digests.empty() && std::ranges::contains(digests, name_digest(sql, name, kind));
}

void delete_forgettings_before(Sql& sql, Time cutoff) {
  // Most calls find none, and then need not wait to write.
  if (!sql.finds("SELECT 1 FROM forgettings WHERE forgotten_at < $1 LIMIT 1", {cutoff})) return;
  sql.run("DELETE FROM forgettings WHERE forgotten_at < $1", {cutoff});
}

std::vector<VoterActivity> busiest_voters(Sql& sql, int max) {
  const std::string query = fmt::format(
      "SELECT {}, COALESCE(votes, 0) AS total FROM voters LEFT JOIN"
      " (SELECT voter_id, COUNT(*) AS votes FROM battles"
      " WHERE winner IS NOT NULL AND judge = '' AND is_forfeit = 0 GROUP BY voter_id) AS counted"
      " ON voter_id = id WHERE votes > 0 OR (is_voided = 1 AND user_id IS NOT NULL)"
      " ORDER BY total DESC, id LIMIT $1",
      kVoterColumns);
  return read_all(sql.run(query, {max}),
                  [](const Row& row) { return VoterActivity{voter_in(row), row[4].integer()}; });
}

}  // namespace paddock::store
