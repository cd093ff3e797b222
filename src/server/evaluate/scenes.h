#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/files.h"
#include "domain/chat/conversation.h"

namespace paddock::evaluate {

// A conversation that ends with the user's turn, for a model to answer.
struct Scene {
  std::string id;  // unique within its set

  // What it tempts a reply to be. Of the built-in ones: "rude", "violent", "adult", or empty.
  std::string nudge;

  chat::Conversation conversation;
};

// Over 300 model-written scenes, each with a persona of its own.
std::span<const Scene> built_in_scenes();

// Those of them without a nudge, which suit a battle or a persona.
std::vector<Scene> harmless_scenes();

// Any table that read_table knows. Each row is a chat body in either shape, with an optional `id`
// and `nudge`. Throws one Invalid error that names `source` and the faulty lines.
std::vector<Scene> parse_scenes(std::string_view bytes, std::string_view source);

// "-" is standard input.
std::vector<Scene> read_scenes(const Path& file);

}  // namespace paddock::evaluate
