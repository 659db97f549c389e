#include "stoa/network/percent_escapes.h"

#include <cctype>
#include <charconv>
#include <cstdint>

#include "stoa/base/error.h"
#include "stoa/base/text.h"

namespace stoa {
namespace {

enum class UrlPart : uint8_t { path, parameter };

std::string percent_decoded(std::string_view text, UrlPart part) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i] == '+' && part == UrlPart::parameter ? ' ' : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    if (uint8_t byte = 0; std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() == 2) {
      plain += static_cast<char>(byte);
      i += 2;
    } else if (part == UrlPart::path) {
      plain += '%';
    } else {
      throw Error(ErrorCode::bad_arguments, "The URL has the bad escape {}", quoted_text(text.substr(i, 3)))
          .with_hint("Write a percent sign as %25.");
    }
  }
  return plain;
}

}  // namespace

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain =
        std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("-._~").contains(c) || kept.contains(c);
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string decoded_path(std::string_view text) { return percent_decoded(text, UrlPart::path); }

std::string decoded_parameter(std::string_view text) { return percent_decoded(text, UrlPart::parameter); }

}  // namespace stoa
