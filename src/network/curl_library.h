#pragma once

#include <curl/curl.h>

namespace stoa {

// clang-format off
#define STOA_CURL_FUNCTIONS(X) \
  X(global_init) X(free) X(slist_append) X(slist_free_all) X(url) X(url_set) X(url_get) X(url_cleanup) X(url_strerror) \
  X(easy_init) X(easy_setopt) X(easy_getinfo) X(easy_header) X(easy_nextheader) \
  X(easy_pause) X(easy_strerror) X(easy_cleanup) \
  X(multi_init) X(multi_add_handle) X(multi_remove_handle) X(multi_perform) X(multi_poll) X(multi_info_read) \
  X(multi_strerror) X(multi_cleanup)
// clang-format on

/// The functions of libcurl, without their prefix. It is loaded on first use, as linking it and the thirty libraries
/// that it needs would slow every start of the program.
struct Curl {
#define STOA_MEMBER(name) decltype(&curl_##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  STOA_CURL_FUNCTIONS(STOA_MEMBER)
#undef STOA_MEMBER
};

/// Throws if libcurl is not installed. Thread-safe.
[[nodiscard]] const Curl& curl();

}  // namespace stoa
