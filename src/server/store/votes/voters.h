#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// Battles name their voter by a random id. This table alone ties that to an app's `user_id`, so to
// forget a user is to cut the tie: the votes keep their outcome and still count as one voter's.
namespace paddock::store {

// A developer's name is apart from the user_ids, so that neither can pass for the other.
enum class VoterKind { User, Developer };

struct Voter {
  std::string id;
  std::optional<std::string> user_id;  // or a developer's name; absent once forgotten
  VoterKind kind = VoterKind::User;
  bool is_voided = false;
};

// The voter id, which is made on first sight. One who was forgotten while voided comes back voided.
// Call within a transaction.
std::string enrol_voter(Sql& sql, std::string_view name, VoterKind kind = VoterKind::User);

// Enrols an app's user only if they were forgotten while voided. Call within a transaction.
void renew_void(Sql& sql, std::string_view user_id);

std::optional<Voter> find_voter(Sql& sql, std::string_view name, VoterKind kind);

// By user_id, or else by a developer's name, or else by voter id.
std::optional<Voter> find_voter(Sql& sql, std::string_view name);

void set_voided(Sql& sql, std::string_view voter_id, bool is_voided);
std::vector<std::string> voided_voter_ids(Sql& sql);  // sorted

// The voter ids of the developers who have submitted a model, and have not been through `demote`.
std::vector<std::string> new_submitter_ids(Sql& sql);

// Marks the battles from before they submitted as a submitter's. Call within a transaction.
void demote(Sql& sql, std::string_view voter_id);
std::vector<std::string> demoted_voter_ids(Sql& sql);  // those who had any such; sorted

// Deletes the name. Of a voided voter a keyed hash stays, by which `enrol_voter` knows them again.
void unlink_voter(Sql& sql, const Voter& voter);

bool has_battles(Sql& sql, std::string_view voter_id);  // it may read every battle

// A chat or a battle that is under way when its user is forgotten must not bring them back. So a
// keyed hash of the name stays until `delete_forgettings_before` takes it.
void note_forgetting(Sql& sql, std::string_view name, VoterKind kind, Time now);
bool was_forgotten_since(Sql& sql, std::string_view name, VoterKind kind, Time since);
void delete_forgettings_before(Sql& sql, Time cutoff);

struct VoterActivity {
  Voter voter;
  int64_t votes = 0;
};

// The `max` people with the most votes, and then those voided without any. It reads every vote.
std::vector<VoterActivity> busiest_voters(Sql& sql, int max);

}  // namespace paddock::store
