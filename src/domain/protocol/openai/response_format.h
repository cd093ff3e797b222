#pragma once

#include "base/json/field_reader.h"
#include "domain/protocol/reply.h"

namespace paddock::protocol {

inline constexpr size_t kMaxSchemaBytes = 65536;

// Reads the schema that the reply must fit, from `response_format` or from what vLLM and
// llama-server have in its place. Call it before the request's own parameters are read, since it
// drops the default stopping words, which could cut the JSON.
void read_response_format(FieldReader& fields, ReplyRequest& request);

// Call once the whole request has been read. Notes what cannot go with a schema.
void check_response_format(FieldReader& fields, const ReplyRequest& request);

// The value of `response_format` that asks for this schema.
Json response_format_for(const ObjectText& schema);

}  // namespace paddock::protocol
