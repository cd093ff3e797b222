#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/embedded.h"
#include "base/json/json.h"

namespace paddock::web {

// The inja templates under "templates/", which may call the functions of format.h. Whatever a
// template prints is escaped, and there is no way to ask for less. Any thread may render.
class Renderer {
 public:
  explicit Renderer(const EmbeddedFolder& files);
  ~Renderer();

  // `name` is such as "card.html". Throws Internal for a template that does not fit its data.
  std::string render(std::string_view name, const Json& data) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock::web
