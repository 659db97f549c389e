#include <algorithm>
#include <charconv>

#include "columns/digits.h"
#include "columns/short_text.h"
#include "functions/byte_set.h"
#include "functions/family.h"
#include "functions/lift.h"
#include "stoa/base/city_hash.h"
#include "stoa/functions/registry.h"

// Parts of URLs. These look for the usual separators and validate little, as ClickHouse's do.
namespace stoa {
namespace {

using Text = std::string_view;

/// The text from `position` on; empty, at the end, if there is no such position.
Text from(Text text, size_t position) { return text.substr(std::min(position, text.size())); }

template <char... stops>
[[gnu::always_inline]] inline Text until(Text text) {
  return {text.data(), find_first(text, stops...)};
}

size_t scheme_length(Text url) {
  static constexpr ByteSet scheme_bytes = ascii_letters_and_digits | ByteSet("+-.");
  return url.empty() || !ascii_letters.has(url[0]) ? 0 : scheme_bytes.span(url);
}

Text protocol(Text url) noexcept {
  const size_t length = scheme_length(url);
  return url.substr(0, from(url, length).starts_with(':') ? length : 0);
}

/// What follows `scheme://` or `//`, or else all.
Text after_scheme(Text url) {
  const Text rest = from(url, scheme_length(url));
  if (rest.starts_with("://")) return rest.substr(3);
  return url.starts_with("//") ? url.substr(2) : url;
}

Text netloc(Text url) noexcept { return until<'/', '?', '#'>(after_scheme(url)); }

Text host_and_port(Text url) {
  for (Text rest = after_scheme(url);;) {
    const Text piece = until<'/', '?', '#', '@'>(rest);
    if (!rest.substr(piece.size()).starts_with('@')) return piece;
    rest.remove_prefix(piece.size() + 1);
  }
}

/// The host that `address`, which may have a port, starts with; empty if that is no name with a dot in it.
Text leading_host(Text address) {
  static constexpr ByteSet stops(": \t<>%{}|\\^~[];=&");
  const Text host = address.substr(0, stops.find(address));
  const bool valid = (host.size() == address.size() || address[host.size()] == ':') &&
                     find_first(host, '.') < host.size() && !host.ends_with('.');
  return valid ? host : host.substr(0, 0);
}

Text domain(Text url) noexcept { return leading_host(host_and_port(url)); }

/// Also an IPv6 address in brackets, by RFC 3986.
Text domain_or_address(Text url) noexcept {
  const Text host = host_and_port(url);
  const size_t end = host.starts_with('[') ? find_first(host, ']') : host.size();
  if (end == host.size()) return leading_host(host);
  static constexpr ByteSet address_bytes("0123456789abcdefABCDEF:.");
  const Text address = host.substr(1, end - 1);
  const Text rest = host.substr(end + 1);
  const bool valid = (rest.empty() || rest.starts_with(':')) && address_bytes.span(address) == address.size();
  return valid ? address : address.substr(0, 0);
}

template <Text (*host_of)(Text) = domain>
Text domain_without_www(Text url) noexcept {
  const Text host = host_of(url);
  return host.starts_with("www.") ? host.substr(4) : host;
}

Text top_level_domain(Text url) noexcept {
  const Text host = domain(url);
  const Text last = from(host, host.rfind('.') + 1);
  return last.empty() || ascii_digits.has(last[0]) ? last.substr(0, 0) : last;
}

/// The host from its registered name on: the label before the last, or before `com`, `co` and the like.
template <bool keeps_www>
Text cut_to_significant(Text url) noexcept {
  const Text host = keeps_www ? domain(url) : domain_without_www(url);
  const auto label_before = [&](size_t start) { return start < 2 ? 0 : host.rfind('.', start - 2) + 1; };
  const size_t second = label_before(host.rfind('.') + 1);
  const Text label = until<'.'>(host.substr(second));
  const bool is_generic = label == "com" || label == "net" || label == "org" || label == "co" || label == "biz" ||
                          label == "gov" || label == "mil" || label == "edu";
  return host.substr(is_generic ? label_before(second) : second);
}

Text first_significant(Text url) noexcept { return until<'.'>(cut_to_significant<false>(url)); }

uint16_t port(Text url, uint16_t otherwise) noexcept {
  const Text address = host_and_port(url);
  const Text host = leading_host(address);
  const Text digits = from(address, host.size() + 1);
  uint16_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() && !host.empty() ? number : otherwise;
}

Binding bind_port(Call& call) {
  if (call.size() == 1) call.arguments().push_back(make_constant(0, TypeId::uint16));
  return lift<port>("url", "default")(call);
}

Text path_full(Text url) noexcept {
  const size_t slash = url.find('/');
  return from(url, from(url, slash).starts_with("//") ? url.find('/', slash + 2) : slash);
}

Text path(Text url) noexcept { return until<'?', '#'>(path_full(url)); }
Text query_with_mark(Text url) { return until<'#'>(from(url, find_first(url, '?'))); }
Text fragment_with_mark(Text url) { return from(url, find_first(url, '#')); }
Text query_and_fragment_with_mark(Text url) { return from(url, find_first(url, '?', '#')); }
Text query_string(Text url) noexcept { return from(query_with_mark(url), 1); }
Text fragment(Text url) noexcept { return from(fragment_with_mark(url), 1); }

Text query_and_fragment(Text url) noexcept {
  const Text rest = query_and_fragment_with_mark(url);
  return rest.starts_with('?') ? rest.substr(1) : rest;
}

Text www(Text url) {
  const Text address = host_and_port(url);
  return address.starts_with("www.") && after_scheme(url).size() < url.size() ? address.substr(0, 4) : url.substr(0, 0);
}
Text base_name(Text text) noexcept { return text.substr(text.find_last_of("/\\") + 1); }

void append_without(Buffer<char>& out, Text url, Text part) {
  char* to = out.extend(url.size() - part.size());
  put_text(put_text(to, Text(url.begin(), part.begin())), Text(part.end(), url.end()));
}

template <Text (*part)(Text)>
void cut(Buffer<char>& out, Text url) {
  append_without(out, url, part(url));
}

/// Visits each `name=value` after the `?` or `#`, while that returns true.
template <typename Visit>
void for_each_parameter(Text url, const Visit& visit) {
  for (Text rest = query_and_fragment_with_mark(url); !rest.empty();) {
    const Text parameter = until<'&', '#'>(rest.substr(1));
    rest.remove_prefix(1 + parameter.size());
    const Text last = from(parameter, until<'='>(parameter).rfind('?') + 1);
    if (!last.empty() && !visit(last)) return;
  }
}

Text find_parameter(Text url, Text name) {
  Text found = url.substr(0, 0);
  for_each_parameter(url, [&](Text parameter) {
    if (from(parameter, name.size()).starts_with('=') && parameter.starts_with(name)) found = parameter;
    return found.empty();
  });
  return found;
}

Text parameter_value(Text url, Text name) noexcept { return from(find_parameter(url, name), name.size() + 1); }

void cut_parameter(Buffer<char>& out, Text url, Text name) {
  Text parameter = find_parameter(url, name);
  if (!parameter.empty() && Text(parameter.end(), url.end()).starts_with('&')) {
    parameter = {parameter.begin(), parameter.end() + 1};
  } else if (!parameter.empty() && parameter.begin()[-1] == '&') {
    parameter = {parameter.begin() - 1, parameter.end()};
  }
  append_without(out, url, parameter);
}

Binding bind_cut_parameter(Call& call) {
  call.expect_count(2);
  if (call.type(1).id() != TypeId::array) return lift<cut_parameter>("url", "name")(call);
  ExpressionPtr url = call.argument(0);
  for (const Value& name : call.constant(1).list()) {
    url = call.call("cutURLParameter", {url, make_constant(name, call.type(1).element())});
  }
  return url;
}

template <bool names_only>
void add_parameters(Text url, Buffer<Text>& parameters) {
  for_each_parameter(url, [&](Text parameter) {
    parameters.push_back(names_only ? until<'='>(parameter) : parameter);
    return true;
  });
}

template <bool path_only>
void add_levels(Text url, Buffer<Text>& levels) {
  static constexpr ByteSet separators("/?#");
  const size_t scheme = scheme_length(url);
  if (scheme == 0 || !from(url, scheme).starts_with("://") || scheme + 3 == url.size()) {
    if (!path_only && !url.empty()) levels.push_back(url);
    return;
  }
  const size_t path = scheme + 3 + separators.find(url.substr(scheme + 3));
  const size_t start = path_only ? path : 0;
  if (!path_only) levels.push_back(url.substr(0, path + 1));
  for (size_t at = path; (at += separators.span(url.substr(at))) < url.size();) {
    at += separators.find(url.substr(at));
    levels.push_back(url.substr(start, at + 1 - start));
  }
}

/// An array of the pieces of each URL that `add` appends.
template <void (*add)(Text, Buffer<Text>&)>
Binding bind_url_pieces(Call& call) {
  call.expect_count(1);
  call.expect(0, call.type(0).is_string(), "a string");
  const auto run = [](Arguments arguments, size_t) {
    Buffer<Text> pieces;
    Buffer<uint32_t> offsets(1, 0);
    for (const Text url : arguments[0].values<Text>()) {
      add(url, pieces);
      offsets.push_back(array_offset(pieces.size()));
    }
    return Vector::array(std::move(offsets), Vector(std::move(pieces), arguments[0].bytes_owner()));
  };
  return Kernel{.type = Type::array(TypeId::string), .run = run};
}

uint64_t url_hash(Text url) noexcept {
  return city_hash_64(!url.empty() && Text("/?#").contains(url.back()) ? url.substr(0, url.size() - 1) : url);
}

Binding bind_url_hash(Call& call) {
  call.expect_count(1, 2);
  if (call.size() == 2) {
    const ExpressionPtr number = call.call("plus", {call.argument(1), make_constant(1, TypeId::uint8)});
    call.arguments() = {call.call("arrayElement", {call.call("URLHierarchy", {call.argument(0)}), number})};
  }
  return lift<url_hash>("url")(call);
}

template <bool plus_is_space>
void decode_component(Buffer<char>& out, Text text) {
  append_at_most(out, text.size(), [text](char* to) {
    for (size_t i = 0; i < text.size(); ++i) {
      const int escaped = text[i] == '%' && i + 2 < text.size() ? hex_byte_at(&text[i + 1]) : -1;
      *to++ = escaped >= 0 ? static_cast<char>(escaped) : (plus_is_space && text[i] == '+' ? ' ' : text[i]);
      if (escaped >= 0) i += 2;
    }
    return to;
  });
}

template <bool plus_is_space>
void encode_component(Buffer<char>& out, Text text) {
  static constexpr ByteSet unreserved = ascii_letters_and_digits | ByteSet("-_.~");
  append_at_most(out, 3 * text.size(), [text](char* to) {
    for (const char c : text) {
      if (unreserved.has(c)) {
        *to++ = c;
      } else if (plus_is_space && c == ' ') {
        *to++ = '+';
      } else {
        to = put_hex_byte(put_text(to, "%"), c);
      }
    }
    return to;
  });
}

}  // namespace

void register_urls(FunctionRegistry& registry) {
  const Family family(registry);
  constexpr Text url = "'https://www.news.example.com:81/a/b?x=1&y=2#top'";
  const std::string with_x = fmt::format("{}, 'x'", url);
  family.add("protocol", lift<protocol>("url"), "The scheme of a URL.", url, "https");
  family.add("netloc", lift<netloc>("url"), "The user, password, host and port of a URL.", url,
             "www.news.example.com:81");
  family.add("domain", lift<domain>("url"), "The host of a URL.", url, "www.news.example.com");
  family.add("domainRFC", lift<domain_or_address>("url"), "As domain, or an IPv6 address.", "'http://[::1]:80'", "::1");
  family.add("domainWithoutWWW", lift<domain_without_www<>>("url"), "The host of a URL, without `www.` in front.", url,
             "news.example.com");
  family.add("domainWithoutWWWRFC", lift<domain_without_www<domain_or_address>>("url"),
             "As domainWithoutWWW, or an IPv6 address.", url, "news.example.com");
  family.add("topLevelDomain", lift<top_level_domain>("url"), "The last label of a URL's host.", url, "com",
             {"topLevelDomainRFC"});
  family.add("firstSignificantSubdomain", lift<first_significant>("url"),
             "The label before the last of a URL's host, or before `com`, `co` and the like.", url, "example",
             {"firstSignificantSubdomainRFC"});
  family.add("cutToFirstSignificantSubdomain", lift<cut_to_significant<false>>("url"),
             "A URL's host from its firstSignificantSubdomain on.", url, "example.com",
             {"cutToFirstSignificantSubdomainRFC"});
  family.add("cutToFirstSignificantSubdomainWithWWW", lift<cut_to_significant<true>>("url"),
             "As cutToFirstSignificantSubdomain, but `www` may be that label.", "'http://www.com'", "www.com",
             {"cutToFirstSignificantSubdomainWithWWWRFC"});
  family.add("URLHierarchy", bind_url_pieces<add_levels<false>>,
             "The URL cut after its host and after each part of its path and query.", "'http://a.io/b/c'",
             "['http://a.io/','http://a.io/b/','http://a.io/b/c']");
  family.add("URLPathHierarchy", bind_url_pieces<add_levels<true>>, "As URLHierarchy, without the scheme and host.",
             "'http://a.io/b/c'", "['/b/','/b/c']");
  registry.add({.name = "URLHash",
                .doc = "`URLHash(url[, n])`: cityHash64 of the URL, or of element `n` from 0 of its URLHierarchy, "
                       "without a last `/`, `?` or `#`.",
                .example = {.sql = "URLHash('http://a.io/b/') = cityHash64('http://a.io/b')", .result = "1"},
                .kernel = bind_url_hash});
  family.add("port", bind_port, "`port(url[, default])`: the port of a URL, else the default or 0.", url, "81",
             {"portRFC"});
  family.add("path", lift<path>("url"), "The path of a URL.", url, "/a/b");
  family.add("pathFull", lift<path_full>("url"), "The path of a URL and all after it.", url, "/a/b?x=1&y=2#top");
  family.add("queryString", lift<query_string>("url"), "What stands between the `?` and any `#`.", url, "x=1&y=2");
  family.add("fragment", lift<fragment>("url"), "What follows the `#`.", url, "top");
  family.add("queryStringAndFragment", lift<query_and_fragment>("url"), "What follows the `?`.", url, "x=1&y=2#top");
  family.add("basename", lift<base_name>("path"), "What follows the last slash or backslash.", "'a/b.txt'", "b.txt");
  family.add("extractURLParameter", lift<parameter_value>("url", "name"),
             "The value of the first parameter with this name, not decoded.", with_x, "1");
  family.add("extractURLParameters", bind_url_pieces<add_parameters<false>>, "Each `name=value` of a URL.",
             "'/?x=1&y=2'", "['x=1','y=2']");
  family.add("extractURLParameterNames", bind_url_pieces<add_parameters<true>>, "The names of a URL's parameters.",
             "'/?x=1&y=2'", "['x','y']");
  family.add("cutWWW", lift<cut<www>>("url"), "The URL without `www.` in front of its host.", "'http://www.a.io/b'",
             "http://a.io/b");
  family.add("cutQueryString", lift<cut<query_with_mark>>("url"), "The URL without its query string.", "'/a?x=1#top'",
             "/a#top");
  family.add("cutFragment", lift<cut<fragment_with_mark>>("url"), "The URL without its fragment.", "'/a?x=1#top'",
             "/a?x=1");
  family.add("cutQueryStringAndFragment", lift<cut<query_and_fragment_with_mark>>("url"),
             "The URL up to its `?` or `#`.", "'/a?x=1#top'", "/a");
  family.add("cutURLParameter", bind_cut_parameter,
             "The URL without the parameter of this name, or those of an array of names.", "'/?x=1&y=2', 'x'", "/?y=2");
  family.add("decodeURLComponent", lift<decode_component<false>>("text"), "The text with each `%XX` decoded.",
             "'a%20b+c'", "a b+c");
  family.add("decodeURLFormComponent", lift<decode_component<true>>("text"),
             "As decodeURLComponent, with `+` as a space.", "'a%20b+c'", "a b c");
  family.add("encodeURLComponent", lift<encode_component<false>>("text"),
             "The text with `%XX` for each byte that a URL reserves.", "'a b/c'", "a%20b%2Fc");
  family.add("encodeURLFormComponent", lift<encode_component<true>>("text"),
             "As encodeURLComponent, with `+` for a space.", "'a b/c'", "a+b%2Fc");
}

}  // namespace stoa
