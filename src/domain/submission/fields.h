#pragma once

#include <span>
#include <string_view>

#include "base/json/field_table.h"
#include "domain/submission/spec.h"

// The tables of a submission's own fields. Its formatters and generation_params have theirs in
// chat/fields.h, and read_spec reads pins and a blend's members.
namespace paddock::submission {

struct SpecField : RecordField<Spec> {
  // Decides which kinds of submission have the field, and where the form and the card put it.
  enum class Group {
    Name,        // every kind
    Source,      // Basic: which weights, and how finely they are kept
    Conversion,  // Basic: what else is done to them
    Reward,      // all but a blend
    Pipeline,    // all but a blend: whatever else a stage needs
  };

  Group group;
  std::string_view describes;  // the field that names a model, if this holds for that model alone

  bool applies_to(Kind kind) const;
};

// They are read in this order, so a field may depend on those above it.
std::span<const SpecField> spec_fields();

std::span<const RecordField<Endpoint>> endpoint_fields();

// Finds a field of a submission, or of an object in it. Null if there is none of that name.
const FieldInfo* find_field(std::string_view name);

// Reads the fields of the group Reward, and notes their faults.
Reward read_reward(FieldReader& fields);

}  // namespace paddock::submission
