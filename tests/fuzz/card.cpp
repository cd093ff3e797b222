#include <nlohmann/json.hpp>

#include "base/encoding/text_file.h"
#include "base/formats/yaml.h"
#include "cli/files/submission_file.h"
#include "domain/submission/spec.h"
#include "fuzz/checks.h"
#include "fuzz/targets.h"

namespace paddock::fuzz {

void card(std::string_view bytes) {
  Json fields;
  if (!passes([&] { fields = cli::parse_submission(decode_text(bytes), "card"); })) return;
  expect(fields.is_object());

  // The command sends the fields to a server.
  submission::Spec spec;
  if (!passes([&] { spec = submission::read_spec(parse_json(dump_json(fields), "body")); })) return;
  spec.hub_token.clear();  // which is never stored

  // What the server stores it must read again, and so must a user who saved it as YAML.
  const Json stored = parse_json(dump_json(submission::to_json(spec)), "record");
  expect(submission::read_spec(stored) == spec);
  const std::string yaml = dump_yaml(stored);
  const submission::Spec saved = submission::read_spec(cli::parse_submission(yaml, "card"));
  expect(saved == spec || yaml.contains("\uFFFD"));  // yaml-cpp writes that for a noncharacter
}

}  // namespace paddock::fuzz
