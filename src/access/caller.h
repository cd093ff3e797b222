#pragma once

#include <string>

namespace paddock::access {

enum class Role { Admin, Developer, App };

// Who is behind a request.
struct Caller {
  std::string key_id;
  std::string owner;
  Role role = Role::App;
};

// What a route does. Every route but the probes names one.
enum class Action {
  Chat,        // talk to a model, and list those that serve
  Read,        // cards, logs and aliases
  Submit,      // submit, preview, upload, blend
  Manage,      // change a submission's status
  Monitor,     // metrics and the API's description
  Administer,  // keys, and moving aliases
};

}  // namespace paddock::access
