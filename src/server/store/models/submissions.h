#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "domain/submission/record.h"
#include "server/store/database.h"

namespace paddock::store {

// False, with nothing changed, if the id is taken.
bool insert_submission(Sql& sql, const submission::Record& record);

std::optional<submission::Record> find_submission(Sql& sql, std::string_view id);
std::optional<submission::Status> find_status(Sql& sql, std::string_view id);

// All oldest first. Public ids are of those that have been deployed, as the leaderboard shows.
std::vector<submission::Record> list_submissions(Sql& sql);
std::vector<submission::Record> list_submissions_of(Sql& sql, std::string_view owner);
std::vector<submission::Record> list_submissions_named(Sql& sql, std::string_view model_name);
std::vector<std::string> list_ids(Sql& sql);
std::vector<std::string> list_public_ids(Sql& sql);

std::map<submission::Status, int> count_by_status(Sql& sql);
int count_with_slug(Sql& sql, std::string_view slug);

// An owner's submissions that are pending or may serve.
int count_live(Sql& sql, std::string_view owner);

// Compare and set: false, with nothing changed, unless the status is `from`.
bool swap_status(Sql& sql, std::string_view id, submission::Status from, submission::Status to);

// Only to settle what `default` means, before the submission first serves.
void save_spec(Sql& sql, std::string_view id, const submission::Spec& spec);

void save_outcome(Sql& sql, std::string_view id, const submission::Outcome& outcome);

// Call within a transaction that has changed the submission's row, which keeps lines in order.
void append_log(Sql& sql, std::string_view id, const submission::LogLine& line);
std::vector<submission::LogLine> read_logs(Sql& sql, std::string_view id);

}  // namespace paddock::store
