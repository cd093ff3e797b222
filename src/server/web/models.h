#pragma once

#include <span>
#include <vector>

#include "server/web/visit.h"

// What several pages want to know of submissions.
namespace paddock::web {

// The viewer's cards, newest first.
std::vector<Json> list_cards(const Visit& visit);

// {id, label} of each, for a <select>.
Json choices_of(std::span<const Json> cards);

// The same of those that serve.
Json serving_choices(const Visit& visit);

}  // namespace paddock::web
