#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/database.h"

// A submission has one job row. Its `free_at` is when anyone may take the job: the end of the lease
// while it is held, the end of the backoff while it waits, and NULL once it is over. Its `token`
// grows at every change of hands, which fences off a holder that has lost it.
namespace paddock::store {

struct JobClaim {
  std::string submission_id;
  int64_t token = 0;
  int attempt = 0;  // from 1
  std::string hub_token;
};

struct QueuedJob {
  std::string submission_id;
  int attempts = 0;  // begun so far
  Time queued;
  Time free_at;
};

// Starts the submission's job afresh, taking it from any holder. Owners take turns in the queue,
// each with their oldest job.
void queue_job(Sql& sql, std::string_view submission_id, std::string_view hub_token, Time now);

// Takes it from any holder, and erases the hub token.
void end_job(Sql& sql, std::string_view submission_id);

bool has_job(Sql& sql, std::string_view submission_id);

// Those that are not over, in the queue's order.
std::vector<QueuedJob> list_jobs(Sql& sql);

// Whether the submission's log has gained this entry since its job was queued.
bool job_has_logged(Sql& sql, std::string_view submission_id, std::string_view entry);

// The submissions whose job may be taken, in the queue's order.
std::vector<std::string> free_jobs(Sql& sql, Time now);

// Nothing if it is not free.
std::optional<JobClaim> claim_job(Sql& sql, std::string_view submission_id, Time now, Time until);

// Makes the present attempt the first.
void reset_attempts(Sql& sql, const JobClaim& claim);

// Each is false, with nothing changed, once the claim is lost.
bool holds_job(Sql& sql, const JobClaim& claim);
bool extend_lease(Sql& sql, const JobClaim& claim, Time until);
bool release_job(Sql& sql, const JobClaim& claim, Time free_at, int attempts_used);

}  // namespace paddock::store
