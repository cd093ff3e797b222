#include "server/lifecycle/blends.h"

#include "server/lifecycle/aliases.h"
#include "server/store/models/submissions.h"

namespace paddock::lifecycle {

std::vector<std::string> serving_members(store::Sql& sql, const submission::Record& blend) {
  std::vector<std::string> ids;
  for (const submission::BlendMember& member : blend.spec.members) {
    const auto status = store::find_status(sql, member.submission_id);
    if (status && may_serve(*status)) ids.push_back(member.submission_id);
  }
  return ids;
}

std::vector<std::string> aliases_resting_on(store::Sql& sql, std::string_view member_id) {
  std::vector<std::string> names = store::alias_names(sql);
  std::erase_if(names, [&](const std::string& name) {
    const std::vector<std::string> members = serving_members(sql, resolve_model(sql, name));
    return members.size() != 1 || members.front() != member_id;
  });
  return names;
}

}  // namespace paddock::lifecycle
