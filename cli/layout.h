// Lays out what the commands print, as tables and as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rush::cli {

using Row = std::vector<std::string>;

/// Aligns the columns, and makes every cell safe for a terminal.
std::string table(const std::vector<Row>& rows, size_t indent = 0);

/// "1,234,567".
std::string with_separators(int64_t number);

std::string joined(const std::vector<std::string>& parts, const char* separator);

/// Items and values are JSON already.
using JsonMembers = std::vector<std::pair<std::string, std::string>>;
std::string json_list(const std::vector<std::string>& items);
std::string json_object(const JsonMembers& members);
/// An object with a member on each line.
std::string json_document(const JsonMembers& members);

/// Says the same twice: for people, and as JSON.
struct Report {
  std::string text;
  JsonMembers json;

  void add_section(const std::string& title, const std::vector<Row>& rows) {
    text += (text.empty() ? "" : "\n") + title + "\n" + table(rows, 2);
  }
};

}  // namespace rush::cli
