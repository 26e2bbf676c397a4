#pragma once

#include <string>

#include "graph/graph.h"

namespace rush {

/// Appends text that only equal operands share. False for an operand that cannot be compared.
bool append_key(const Operand& operand, std::string& key);

}  // namespace rush
