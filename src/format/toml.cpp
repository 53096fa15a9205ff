#include "format/toml.h"

extern "C" {
#include "base/memory.h"
#include "base/text.h"
#include "format/toml_diagnose.h"
}

// toml++ asserts things that bad input breaks, such as "[=", just before it reports that input.
// With NDEBUG it would have the compiler assume them instead.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)

#include <algorithm>
#include <cstring>
#include <sstream>
#include <string>
#include <toml++/toml.h>
#include <vector>

namespace {

// Looking a key up takes time in proportion to their number.
constexpr size_t most_user_keys = 10000;

setting_value convert(const toml::node &node) {
  setting_value result{};
  if (const auto *flag = node.as_boolean()) {
    result.type = VALUE_FLAG;
    result.integer = flag->get();
  } else if (const auto *integer = node.as_integer()) {
    result.type = VALUE_INTEGER;
    result.integer = integer->get();
    result.real = static_cast<double>(result.integer);
  } else if (const auto *real = node.as_floating_point()) {
    result.type = VALUE_REAL;
    result.real = real->get();
  } else if (const auto *text = node.as_string()) {
    result.type = VALUE_TEXT;
    result.text = text_copy(text->get().c_str());
  } else if (const auto *list = node.as_array()) {
    result.type = VALUE_LIST;
    result.items = static_cast<setting_value *>(allocate(list->size(), sizeof(setting_value)));
    for (const auto &item : *list)
      result.items[result.count++] = convert(item);
  } else if (!node.is_table()) { // a date or a time: 01:00:00 serves as a duration
    std::ostringstream written;
    node.visit([&](const auto &item) { written << item; });
    result.type = VALUE_TEXT;
    result.text = text_copy(written.str().c_str());
  }
  return result;
}

struct entry {
  std::string key;
  const toml::node *node;
  bool has_quoted_dot;
};

void flatten(const toml::table &table, const std::string &prefix, size_t most_keys,
             std::vector<entry> &entries) {
  for (const auto &[key, node] : table) {
    std::string path = prefix + std::string(key.str());
    entries.push_back({path, &node, key.str().find('.') != std::string_view::npos});
    if (const auto *inner = node.as_table(); inner && entries.size() <= most_keys)
      flatten(*inner, path + ".", most_keys, entries);
  }
}

bool parse(const char *text, size_t size, const char *source, size_t most_keys, setting_list *into,
           error *err) {
  if (!toml_screen(text, size, source, err))
    return false;
  toml::table root;
  try {
    root = toml::parse(std::string_view(text, size));
  } catch (const toml::parse_error &failure) {
    size_t line = failure.source().begin.line;
    const char *cause = toml_likely_cause(text, line);
    std::string described(failure.description());
    if (described.find("utf-8") != std::string::npos)
      cause = "this is not UTF-8 text; save the file as UTF-8";
    if (described.find("nested value depth") != std::string::npos)
      cause = "tables or lists are nested too deeply; the limit is 256 levels";
    return FAIL(err, STATUS_USAGE, "%s:%zu: %s", source, line, cause ? cause : described.c_str());
  }
  std::vector<entry> entries;
  flatten(root, "", most_keys, entries);
  if (entries.size() > most_keys)
    return FAIL(err, STATUS_USAGE, "%s: more than the limit of %zu keys", source, most_keys);
  std::stable_sort(entries.begin(), entries.end(), [](const entry &a, const entry &b) {
    return a.node->source().begin < b.node->source().begin;
  });
  for (const entry &item : entries) {
    std::string origin = std::string(source) + ":" + std::to_string(item.node->source().begin.line);
    settings_add(into, item.key.c_str(), origin.c_str(), convert(*item.node));
    into->items[into->count - 1].has_quoted_dot = item.has_quoted_dot;
  }
  return true;
}

} // namespace

bool toml_parse(const char *text, size_t size, const char *source, setting_list *into, error *err) {
  return parse(text, size, source, most_user_keys, into, err);
}

bool toml_parse_own(const char *text, setting_list *into, error *err) {
  return parse(text, std::strlen(text), "the stored job", SIZE_MAX, into, err);
}
