#pragma once

#include <string>
#include <string_view>

// The %XX escapes of URLs.
namespace stoa {

/// Escapes every byte but letters, digits, `-._~` and those of `kept`.
[[nodiscard]] std::string percent_encoded(std::string_view text, std::string_view kept = {});

/// A percent sign that begins no escape stands for itself.
[[nodiscard]] std::string decoded_path(std::string_view text);

/// A name or a value of a query string, in which `+` is a space. Throws bad_arguments for a broken escape.
[[nodiscard]] std::string decoded_parameter(std::string_view text);

}  // namespace stoa
