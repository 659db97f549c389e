#pragma once

#include <span>
#include <thread>

#include "server/http_response.h"
#include "stoa/base/settings.h"

namespace stoa {

/// The counts of a statement, as the headers X-ClickHouse-Summary and X-ClickHouse-Progress have them.
[[nodiscard]] std::string progress_text(const QueryControl& control);

/// If `parameters` ask for that, sends progress headers until the body starts or the thread is destroyed.
[[nodiscard]] std::jthread report_progress(std::span<const SettingChange> parameters, const QueryControl& control,
                                           HttpResponse& response);

}  // namespace stoa
