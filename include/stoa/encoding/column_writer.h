#pragma once

#include <span>
#include <string>

#include "stoa/base/task_pool.h"
#include "stoa/columns/vector.h"
#include "stoa/encoding/effort.h"

namespace stoa {

struct EncodingOptions {
  Effort effort = Effort::light;

  /// Takes the smallest form even where it is slower to read.
  bool favour_size = false;
  /// Those that may help with a long column of strings.
  Workers workers;
};

/// The rows of `pieces` as one vector in which strings, at any depth, are codes into a sorted dictionary of their own,
/// or flat if few repeat. That form is quick to sort and to reorder, and is what write_column stores.
[[nodiscard]] Vector join_for_writing(std::span<const Vector> pieces, const Workers& workers = {});

/// Appends the encoded `values`. Coded strings are stored with their whole dictionary, which must be sorted.
void write_column(const Type& type, const Vector& values, const EncodingOptions& options, std::string& out);

}  // namespace stoa
