#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

// A card's fields as people read them. The card's page and the comparison show the same facts.
namespace paddock::web {

// Without a value, `note` says why. With neither, the fact does not apply to this card.
struct Fact {
  std::string label;
  std::string value;
  std::string note;  // its n and its interval
  bool is_code = false;

  bool applies() const { return !value.empty() || !note.empty(); }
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

Json to_json(const Fact& fact);

// The parts that are not empty.
std::string joined(std::vector<std::string> parts, std::string_view separator = " · ");

// `pattern` with the field's value in place of its "{}", or nothing if the field is null.
std::string with(const Json& root, std::string_view path, std::string (*format)(const Json&),
                 std::string_view pattern = "{}");
std::string as_text(const Json& value);

// Such as "95%: 980 to 1,040", from the fields "<prefix>lo95" and "<prefix>hi95".
std::string interval(const Json& root, const std::string& prefix,
                     std::string (*format)(const Json&));

}  // namespace paddock::web
