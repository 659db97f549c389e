#include "cli/config_file.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <pugixml.hpp>

#include "stoa/base/file_system.h"
#include "stoa/base/parse_number.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_depth = 64;

class XmlReader {
 public:
  explicit XmlReader(const fs::path& path) : path_(path), text_(posix_file_system().read_file(path)) {}

  [[nodiscard]] Element read() {
    pugi::xml_document document;
    // A password of blanks must not turn into none.
    const pugi::xml_parse_result result = document.load_buffer(
        text_.data(), text_.size(), pugi::parse_default | pugi::parse_ws_pcdata_single, pugi::encoding_utf8);
    if (!result) {
      throw Error(ErrorCode::cannot_load_config, "{}: Malformed XML: {}", place(result.offset), result.description());
    }
    Element root = convert(document.document_element(), 0);
    if (root.name != "clickhouse" && root.name != "yandex")
      throw root.invalid("is the root, which must be <clickhouse>");
    if (const pugi::xml_node next = document.document_element().next_sibling()) {
      throw convert(next, 0).invalid("comes after the end of the root");
    }
    return root;
  }

 private:
  /// Requires: no smaller offset than the last time.
  std::string place(ptrdiff_t offset) {
    for (; std::cmp_less(counted_, offset) && counted_ < text_.size(); ++counted_) line_ += text_[counted_] == '\n';
    return fmt::format("{}, line {}", path_, line_);
  }

  Element convert(pugi::xml_node node, size_t depth) {
    Element element{.name = node.name(), .place = place(node.offset_debug())};
    if (depth > max_depth) throw element.invalid("is nested too deeply");
    for (const pugi::xml_attribute& each : node.attributes()) element.attributes[each.name()] = each.value();
    for (const pugi::xml_node& child : node.children()) {
      if (child.type() == pugi::node_element) {
        element.children.push_back(convert(child, depth + 1));
      } else {
        element.text += child.value();
      }
    }
    return element;
  }

  std::string path_;
  std::string text_;
  size_t counted_ = 0;
  size_t line_ = 1;
};

bool is_yaml(const fs::path& path) { return path.extension() == ".yaml" || path.extension() == ".yml"; }

Element read_xml(const fs::path& path) {
  if (is_yaml(path)) {
    throw Error(ErrorCode::not_implemented, "{}: YAML is not supported", path.string()).with_hint("Write it as XML.");
  }
  return XmlReader(path).read();
}

/// Attributes such as `name` tell elements apart; those that steer the merge or bring the value do not.
auto identity(const Element& element) {
  auto attributes = element.attributes;
  for (const char* name : {"remove", "replace", "from_env", "from_zk", "incl", "optional", "hide_in_preprocessed"}) {
    attributes.erase(name);
  }
  return std::pair(element.name, std::move(attributes));
}

/// The n-th child of `change` with some identity applies to the n-th such child of `base`.
void merge(Element& base, Element change) {
  if (!change.empty()) base.attributes.erase("from_env");
  for (auto& [name, value] : change.attributes) base.attributes[name] = std::move(value);
  if (change.children.empty() && base.children.empty()) base.place = change.place;
  base.text = std::move(change.text);

  std::multimap<decltype(identity(base)), size_t> unchanged;
  for (const auto [index, child] : std::views::enumerate(base.children)) unchanged.emplace(identity(child), index);
  for (Element& child : change.children) {
    const bool removes = child.attributes.contains("remove");
    const bool replaces = child.attributes.contains("replace");
    if (removes && replaces) throw child.invalid("has both `remove` and `replace`");
    const auto [match, end] = unchanged.equal_range(identity(child));
    if (match == end) {
      base.children.push_back(std::move(child));
      continue;
    }
    Element& old = base.children[unchanged.extract(match).mapped()];
    if (removes || replaces) {
      old = std::move(child);
    } else {
      merge(old, std::move(child));
    }
  }
}

void drop_removed(Element& element) {
  std::erase_if(element.children, [](const Element& child) { return child.attributes.contains("remove"); });
  for (Element& child : element.children) drop_removed(child);
}

std::vector<fs::path> files_to_merge(const fs::path& main) {
  std::vector<fs::path> files;
  for (const fs::path& folder : {fs::path(main).replace_extension("d"), fs::path(main).replace_filename("conf.d")}) {
    if (!posix_file_system().exists(folder)) continue;
    for (const std::string& name : posix_file_system().list(folder)) {
      const fs::path file = folder / name;
      const bool is_config = file.extension() == ".xml" || file.extension() == ".conf" || is_yaml(file);
      if (is_config && !name.starts_with('.')) files.push_back(file);
    }
  }
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

/// Returns false if the element is optional and has nothing to take.
bool take_variable(Element& element, const std::string& variable) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the process has one thread.
  if (const char* value = std::getenv(variable.c_str())) {
    element.text = value;
    element.children.clear();
  } else if (element.empty()) {
    if (element.attributes.contains("optional")) return false;
    throw element.invalid(fmt::format("takes the environment variable {}, which is not set", variable));
  }
  return true;
}

/// Likewise.
bool take_included(Element& element, const Element* included) {
  if (included == nullptr) return !element.attributes.contains("optional");
  if (element.attributes.contains("replace")) element.children.clear();
  element.text = included->text;
  element.children.append_range(included->children);
  return true;
}

void substitute(Element& parent, const Element& includes, size_t depth = 0) {
  if (depth > max_depth) throw parent.invalid("includes itself");
  for (Element& element : std::exchange(parent.children, {})) {
    const auto& attributes = element.attributes;
    for (const char* name : {"from_zk", "encrypted_by"}) {
      if (attributes.contains(name)) throw element.unsupported(fmt::format("has `{}`, which is not supported", name));
    }
    if (attributes.contains("from_env") && !take_variable(element, attributes.at("from_env"))) continue;
    if (attributes.contains("incl") && !take_included(element, includes.find(attributes.at("incl")))) continue;
    substitute(element, includes, depth + 1);
    parent.children.push_back(std::move(element));
  }
}

Element read_includes(const Element& root) {
  Element named{.children = root.all("include_from") | std::ranges::to<std::vector>()};
  substitute(named, {});
  const std::string usual = "/etc/metrika.xml";
  const std::string path = named.value_of("include_from", posix_file_system().exists(usual) ? usual : "");
  return path.empty() ? Element() : read_xml(path);
}

}  // namespace

const Element* Element::find(std::string_view path) const {
  const size_t dot = path.find('.');
  const auto child = std::ranges::find(children, path.substr(0, dot), &Element::name);
  if (child == children.end()) return nullptr;
  return dot == std::string_view::npos ? &*child : child->find(path.substr(dot + 1));
}

std::string Element::value_of(std::string_view path, std::string_view otherwise) const {
  const Element* element = find(path);
  return element == nullptr ? std::string(otherwise) : element->value();
}

bool Element::flag_of(std::string_view path, bool otherwise) const {
  const Element* element = find(path);
  return element == nullptr ? otherwise : element->flag();
}

std::string Element::value() const {
  if (!children.empty()) throw invalid("takes a value, not elements");
  return boost::algorithm::trim_copy(text);
}

bool Element::flag() const {
  const std::string word = to_lower(value());
  if (std::ranges::contains(words_of("1 true yes on"), word)) return true;
  if (std::ranges::contains(words_of("0 false no off"), word)) return false;
  throw invalid("must be true or false");
}

uint64_t Element::number(uint64_t least, uint64_t most) const {
  const auto result = parse_number<uint64_t>(value());
  if (result && *result >= least && *result <= most) return *result;
  throw invalid(fmt::format("must be a number from {} to {}", least, most));
}

void Element::set(std::string_view path, const std::vector<std::string>& values, const std::string& from) {
  const std::string first(path.substr(0, path.find('.')));
  if (first == path) {
    std::erase_if(children, [&](const Element& child) { return child.name == first; });
    for (const std::string& each : values) children.push_back({.name = first, .text = each, .place = from});
    return;
  }
  if (find(first) == nullptr) children.push_back({.name = first, .place = from});
  std::ranges::find(children, first, &Element::name)->set(path.substr(first.size() + 1), values, from);
}

void Element::allow_only(std::string_view names) const {
  const std::vector<std::string> known = words_of(names);
  for (const Element& child : children) {
    if (!std::ranges::contains(known, child.name)) throw child.unknown(names);
  }
}

std::string Element::describe(std::string_view predicate) const {
  return fmt::format("{}: <{}> {}", place, name, predicate);
}

Error Element::invalid(std::string_view predicate) const {
  return {ErrorCode::invalid_config_parameter, "{}", describe(predicate)};
}

Error Element::unsupported(std::string_view predicate) const {
  return {ErrorCode::not_implemented, "{}", describe(predicate)};
}

Error Element::unknown(std::string_view names) const {
  return Error(ErrorCode::unknown_element_in_config, "{}", describe("is not a known element here"))
      .with_hint(suggestion(name, words_of(names)));
}

Element load_config_file(const fs::path& path) {
  Element root = read_xml(path);
  for (const fs::path& file : files_to_merge(path)) {
    merge(root, read_xml(file));
    drop_removed(root);
  }
  drop_removed(root);
  substitute(root, read_includes(root));
  return root;
}

std::vector<std::string> words_of(std::string_view list) {
  std::vector<std::string> words;
  boost::algorithm::split(words, list, boost::algorithm::is_any_of(" \n,"));
  std::erase(words, "");
  return words;
}

}  // namespace stoa
