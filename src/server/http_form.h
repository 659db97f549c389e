#pragma once

#include "server/external_tables.h"
#include "server/http_options.h"

namespace stoa {

/// Reads a body of type multipart/form-data. Its fields go into `options` as if the URL had them, and its files are
/// the tables. Throws Error for a bad form, and for one that passes a limit.
[[nodiscard]] ExternalTables read_form(std::string_view content_type, ByteSource& body, HttpOptions& options);

}  // namespace stoa
