#pragma once

#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "base/net/metrics.h"
#include "domain/protocol/reply.h"
#include "server/store/database.h"

namespace paddock::gateway {

// `took` is the whole time in the gateway, with any wait for a worker to start. Cache hits are
// counted by the tenant's group, under the label `tenant`.
void record_reply(Metrics& metrics, const std::string& model, const protocol::Tenant& tenant,
                  const protocol::Reply& reply, Seconds took);

void record_failure(Metrics& metrics, const std::string& model, ErrorKind kind);
void record_retry(Metrics& metrics, const std::string& model);

// Without this, a server's metrics would grow with every model that it ever served.
void forget_stopped_models(Metrics& metrics, store::Sql& sql);

}  // namespace paddock::gateway
