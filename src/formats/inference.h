#pragma once

#include <functional>

#include "columns/type_guess.h"

namespace stoa {

/// As guess_literal, for a JSON value.
[[nodiscard]] Type guess_json(std::string_view& rest, TypeId mixed = TypeId::string, size_t depth = 0);

/// The columns that a header of names and types declares.
[[nodiscard]] Schema declared_schema(std::span<const std::string> names, std::span<const std::string> types);

/// What `infer` gives. If that is no sound schema, or it fails, throws cannot_extract_table_structure for `input`.
[[nodiscard]] Schema inferred(std::string_view input, const std::function<Schema()>& infer);

}  // namespace stoa
