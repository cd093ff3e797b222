#include <nlohmann/json.hpp>

#include "server/api/routes.h"
#include "server/platform/platform.h"
#include "server/store/models/submissions.h"
#include "server/store/operations/instances.h"
#include "server/store/operations/jobs.h"

namespace paddock::api {
namespace {

using access::Action;
using access::Caller;
using submission::Record;

std::optional<Record> find_readable(Platform& platform, const Caller& caller, std::string_view id) {
  std::optional<Record> record = store::find_submission(*platform.database, id);
  if (record && !platform.guard.allows(caller, Action::Read, *record)) record.reset();
  return record;
}

http::Reply list_workers(Platform& platform, http::Call&, const Caller& caller) {
  Json workers = Json::array();
  for (const auto& instance : store::list_all_instances(*platform.database, platform.clock.now())) {
    const std::optional<Record> record = find_readable(platform, caller, instance.submission_id);
    if (!record) continue;
    workers.push_back({{"submission_id", record->id},
                       {"display_name", record->display_name()},
                       {"url", instance.url},
                       {"started", format_timestamp(instance.started)}});
  }
  return http::json_reply({{"workers", workers}});
}

Json describe(const store::QueuedJob& job, const Record& record, Time now) {
  const Json outcome = to_json(record.outcome);
  const Json& stages = outcome.at("stages");
  const auto running = std::ranges::find_if(
      stages, [](const Json& stage) { return stage.at("status") == "running"; });
  // A job that is not free is held by a server, or else is backing off.
  const bool is_free = job.free_at <= now;
  const bool runs = !is_free && running != stages.end();
  const char* idle_state = is_free ? "queued" : "waiting";
  return {{"submission_id", record.id},
          {"display_name", record.display_name()},
          {"state", runs ? "running" : idle_state},
          {"stage", runs ? running->at("name") : Json()},
          {"progress", runs ? running->at("progress") : Json()},
          {"attempts", job.attempts},
          {"queued_at", format_timestamp(job.queued)}};
}

http::Reply list_jobs(Platform& platform, http::Call&, const Caller& caller) {
  Json jobs = Json::array();
  int position = 0;
  for (const store::QueuedJob& job : store::list_jobs(*platform.database)) {
    ++position;
    const std::optional<Record> record = find_readable(platform, caller, job.submission_id);
    if (!record) continue;
    jobs.push_back(describe(job, *record, platform.clock.now()));
    jobs.back()["position"] = position;
  }
  return http::json_reply({{"jobs", jobs}});
}

}  // namespace

std::vector<Route> operations_routes() {
  return {
      {"GET", "/workers", Action::Read, "List the workers that run, on all servers", "",
       "WorkerListing", list_workers},
      {"GET", "/jobs", Action::Read, "List the pipelines that run or wait, in the queue's order",
       "", "JobListing", list_jobs},
  };
}

}  // namespace paddock::api
