#pragma once

#include <optional>
#include <string_view>

// The standard streams, by their descriptors.
namespace paddock {

bool is_terminal(int descriptor);

// Nothing if this is no terminal, or one that does not know its size.
std::optional<int> terminal_columns(int descriptor);

// Returns 0, or the errno that stopped it.
int write_all(int descriptor, std::string_view bytes);

}  // namespace paddock
