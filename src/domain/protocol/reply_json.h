#pragma once

#include <string_view>

#include "base/json/json.h"
#include "domain/protocol/reply.h"

// The bodies of a worker's POST /reply; docs/api.md lists the fields.
namespace paddock::protocol {

Json to_json(const ReplyRequest& request);

// What the body leaves out stays as in `defaults`. Throws Invalid, listing every fault.
ReplyRequest parse_reply_request(const Json& body, ReplyRequest defaults = {});

// {model_output, model_input, candidates, ranked_by, usage, timings}, and {delta, index}.
Json to_json(const Reply& reply);
Json to_json(const Delta& delta);

// Both throw Unavailable for what is not a reply. A parsed Reply has a candidate.
Reply parse_reply(const Json& body);

// Takes the data of a server-sent event other than kEndOfStream. An error event is thrown.
ReplyEvent parse_reply_event(std::string_view data);

}  // namespace paddock::protocol
