#pragma once

#include <memory>
#include <span>
#include <string>

#include "stoa/columns/dictionary.h"
#include "stoa/encoding/column_reader.h"
#include "stoa/encoding/column_writer.h"

// Sorted strings in buckets of 32, each without the start that it shares with the one before, and compressed.
namespace stoa {

/// Requires: `entries` rise strictly.
void write_dictionary(std::span<const std::string_view> entries, const EncodingOptions& options, std::string& out);

/// The lengths of the entries, as a dictionary of uint64_t that decodes no text.
[[nodiscard]] std::shared_ptr<const Dictionary> open_entry_lengths(Region bytes, Owner owner, ReadForecast forecast);

/// `owner` keeps `bytes` alive.
[[nodiscard]] std::shared_ptr<const Dictionary> open_dictionary(Region bytes, Owner owner, ReadForecast forecast);

}  // namespace stoa
