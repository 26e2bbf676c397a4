#include "layout.h"

#include <algorithm>

#include "core/text.h"
#include "io/json_text.h"

namespace rush::cli {
namespace {

// One very long cell should not push the whole table off the screen.
constexpr size_t kWidestColumn = 72;

size_t width_of(const std::string& utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string joined_members(const JsonMembers& members, const char* separator) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : members) parts.push_back(io::json_string(key) + ": " + value);
  return joined(parts, separator);
}

}  // namespace

std::string table(const std::vector<Row>& rows, size_t indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      // The last cell of a row needs no column, and may run on.
      const size_t width = i + 1 == row.size() ? 0 : width_of(escaped(row[i]));
      widths[i] = std::clamp(width, widths[i], kWidestColumn);
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = escaped(row[i]);
      line += cell + std::string(widths[i] - std::min(widths[i], width_of(cell)) + 2, ' ');
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string with_separators(int64_t number) {
  std::string digits = std::to_string(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string joined(const std::vector<std::string>& parts, const char* separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string json_list(const std::vector<std::string>& items) {
  return "[" + joined(items, ", ") + "]";
}

std::string json_object(const JsonMembers& members) {
  return "{" + joined_members(members, ", ") + "}";
}

std::string json_document(const JsonMembers& members) {
  return "{\n  " + joined_members(members, ",\n  ") + "\n}\n";
}

}  // namespace rush::cli
