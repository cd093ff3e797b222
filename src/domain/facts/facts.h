#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"
#include "domain/submission/results.h"

// A card as people read it. The terminal, the card's page and the comparison all show these facts.
namespace paddock::facts {

struct Fact {
  std::string label;
  std::string value;
  std::string note;
  std::string unit;         // words that follow the value, with its n and its interval
  std::string why_missing;  // set for a figure that was not measured, in place of those three
  bool is_code = false;
  bool is_warning = false;

  // Whether there is anything to show on this card.
  bool applies() const { return !value.empty() || !note.empty() || !why_missing.empty(); }
};

struct Section {
  std::string name;
  std::string title;
  std::vector<Fact> facts;
};

// Each gives the same sections and labels, in the same order, for any card. The first fact of a
// measured section is its headline.
std::vector<Section> measured_sections(const Json& card);
std::vector<Section> setting_sections(const Json& card);

// For a terminal: all but the label, as in "0.04 s on average; 5 in turn, 0 failed".
std::string describe(const Fact& fact);

// For a template: {label, value, note, is_code}, where the note holds all that follows the value.
Json to_json(const Fact& fact);

// A profile's targets and its workload, each on a line, for `paddock profile`.
std::string describe_throughput(const submission::ProfileResult& profile);

// The parts that are not empty.
std::string joined(std::vector<std::string> parts, std::string_view separator = " · ");

// `pattern` with the field's value in place of its "{}", or nothing if the field is null.
std::string with(const Json& root, std::string_view path, std::string (*format)(const Json&),
                 std::string_view pattern = "{}");
std::string as_text(const Json& value);

}  // namespace paddock::facts
