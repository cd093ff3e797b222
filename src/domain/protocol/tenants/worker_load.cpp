#include "domain/protocol/tenants/worker_load.h"

#include <nlohmann/json.hpp>

namespace paddock::protocol {

Json to_json(const OtherTraffic& traffic) {
  return {{"begun", traffic.begun}, {"in_flight", traffic.in_flight}};
}

OtherTraffic parse_other_traffic(std::string_view body) {
  const Json json = parse_json(body, "the worker's traffic");
  return {json.value("begun", int64_t{0}), json.value("in_flight", int64_t{0})};
}

}  // namespace paddock::protocol
