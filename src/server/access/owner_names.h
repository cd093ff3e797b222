#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/access/caller.h"
#include "server/store/database.h"

// An owner's name is shown only to that owner and to admins.
namespace paddock::access {

bool may_see_name(const Caller& caller, std::string_view owner);

// How to show who made an admin's change: their name if the caller may see it, else "an admin".
std::string shown_actor(const Caller& caller, std::string_view actor);

// Takes the names that the caller may not see out of text that says who did something.
class ActorMask {
 public:
  ActorMask(store::Sql& sql, const Caller& caller);

  // "stopped by ada" becomes "stopped by an admin". The name must end the text, or precede a colon.
  std::string apply(std::string_view text) const;

 private:
  std::vector<std::string> hidden_;
};

}  // namespace paddock::access
